import { usageError } from '../../errors.ts';
import { leavesOf, type Table, type Value } from '../../text/param-tree.ts';
import { type Distribution, parseDistribution } from './distribution.ts';
import { parseCall, parseItem, splitItems } from './hydra-syntax.ts';
import { parseRange } from './range.ts';

export const MOST_POINTS = 100_000;
export const MOST_KEYS = 1000;

/** One direction of a grid. It is counted first, and built only if the whole grid is small enough. */
export interface Axis {
  keys: string[];
  count: number;
  /** One JSON value for each key, or `undefined` where a point leaves it out. `own` has the job's own values. */
  rows(own: (string | undefined)[]): (string | undefined)[][];
  /** Its format has no null, and leaves a gap for one. */
  gapsMayBeNull?: boolean;
  /** For one key whose values are given as text: how a random search draws one. */
  draw?: { text: string; forHydra: boolean } & ({ distribution: Distribution } | { at(index: number): string });
  /** Names a row for a message. */
  describe(row: number): string;
}

export function tooManyPoints(what: string): Error {
  return usageError(
    `${what}, and a sweep has at most ${MOST_POINTS.toLocaleString('en-US')}.`,
    'Sweep fewer values, or split it into several sweeps.',
  );
}

/** Reads what follows `KEY=`: a distribution, or values and ranges with commas between them. */
export function axisFromText(key: string, text: string, forHydra: boolean): Axis {
  const items = splitItems(text);
  if (items.includes('')) throw usageError(`${key} has an empty value.`, `Write ${key}=a,b. Empty text is "".`);
  const distribution = items.map(parseDistribution).find(Boolean);
  if (distribution && items.length > 1)
    throw usageError(`${key} has a distribution among other values.`, 'Give it alone, or list the values.');
  if (distribution) {
    const rows = (): never => {
      throw usageError(
        `${text.trim()} is a distribution, and nothing says how many points to draw.`,
        'Add --samples N.',
      );
    };
    return { keys: [key], count: 1, rows, draw: { text, forHydra, distribution }, describe: nthValue };
  }
  if (items.length === 1) refuseLookalike(key, text.trim());
  const parts = items.map((item) => parseRange(item) ?? parseCall(item, forHydra) ?? [parseItem(item, forHydra)]);
  const sizeOf = (part: (typeof parts)[number]): number => (Array.isArray(part) ? part.length : part.count);
  const count = parts.reduce((sum, part) => sum + sizeOf(part), 0);
  const values = (): Value[] =>
    parts.flatMap((part) => (Array.isArray(part) ? part : Array.from({ length: part.count }, (_, at) => part.at(at))));
  if (parts.flat().some((value) => value instanceof Map)) {
    checkLength({ keys: [key], count });
    return axisFromValues(key, values());
  }
  const at = (index: number): string => {
    let [rest, place] = [index, 0];
    for (; place < parts.length - 1 && rest >= sizeOf(parts[place] ?? []); place++) rest -= sizeOf(parts[place] ?? []);
    return parts[place]?.at(rest) as string;
  };
  const rows = (): string[][] => values().map((value) => [value as string]);
  return { keys: [key], count, rows, draw: { text, forHydra, at }, describe: nthValue };
}

/** Refuses an axis that is too long to be built. */
export function checkLength({ keys, count }: Pick<Axis, 'keys' | 'count'>): void {
  if (count > MOST_POINTS) throw tooManyPoints(`${keys.join(', ')} has ${count.toLocaleString('en-US')} values`);
}

/** One value that looks like several. */
function refuseLookalike(key: string, text: string): void {
  if (/^(\d+-\d+|\d+(\.\d+)?(:\d+(\.\d+)?){1,2})$/.test(text))
    throw usageError(`${text} is one value, and not a range.`, `Write a range like 1..5, or text as '"${text}"'.`);
  if (/^\[.*\]$/s.test(text) && splitItems(text.slice(1, -1)).length > 1) {
    throw usageError(
      `${text} is one value, a list, and would make one task.`,
      `For a task each, write ${key}=${text.slice(1, -1)}. To pass the list, use --set.`,
    );
  }
}

/** A table among the values sets each of its keys. */
export function axisFromValues(key: string, values: Value[]): Axis {
  if (!values.length) throw usageError(`${key} has no values.`, 'List one or more.');
  const points = values.map((value): Table => new Map([[key, value]]));
  return axisFromPoints(points, nthValue);
}

export function axisFromPoints(points: Table[], describe: Axis['describe']): Axis {
  const flat = points.map((point, row) => {
    const leaves = leavesOf(point);
    const byKey = new Map(leaves);
    const [twice] = leaves.find(([key, json]) => byKey.get(key) !== json) ?? [];
    if (twice) throw usageError(`${describe(row)} gives ${twice} two values.`, 'Remove one.');
    return byKey;
  });
  const keys = [...new Set(flat.flatMap((point) => [...point.keys()]))];
  if (!keys.length) throw usageError('No point sets a key.', 'Write each point like {"lr": 0.1}.');
  if (keys.length > MOST_KEYS) throw usageError(`The points have over ${MOST_KEYS} keys.`, 'Give each the same keys.');
  return { keys, count: flat.length, rows: () => flat.map((point) => keys.map((key) => point.get(key))), describe };
}

function nthValue(row: number): string {
  return `Value ${row + 1}`;
}
