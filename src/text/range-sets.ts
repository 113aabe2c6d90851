import { formatRanges, parseRanges } from './ranges.ts';

/** A set of whole numbers, as `0-3,7`. */
type Ranges = string | undefined;

export function union(first: Ranges, second: Ranges): string {
  return formatRanges([...new Set([...parseRanges(first), ...parseRanges(second)])].sort((a, b) => a - b));
}

export function difference(first: Ranges, second: Ranges): string {
  return first && second ? filtered(first, second, false) : (first ?? '');
}

export function intersection(first: Ranges, second: Ranges): string {
  return first && second ? filtered(first, second, true) : '';
}

function filtered(first: string, second: string, isInSecond: boolean): string {
  const others = new Set(parseRanges(second));
  return formatRanges(parseRanges(first).filter((number) => others.has(number) === isInSecond));
}
