import { usageError } from '../../job/errors.ts';
import { leavesOf, type Table, type Value } from '../../job/param-tree.ts';
import { parseRange } from './range.ts';
import { valueFromText } from './values.ts';

export const MOST_POINTS = 100_000;
const MOST_KEYS = 1000;

/** One direction of a grid. It is counted first, and built only if the whole grid is small enough. */
export interface Axis {
  keys: string[];
  count: number;
  /** One JSON value for each key, or `undefined` where a point leaves it out. */
  rows(): (string | undefined)[][];
  /** Names a row for a message. */
  describe(row: number): string;
}

export function tooManyPoints(what: string): Error {
  return usageError(
    `${what}, and a sweep has at most ${MOST_POINTS.toLocaleString('en-US')}.`,
    'Sweep fewer values, or split it into several sweeps.',
  );
}

/** Reads what follows `KEY=`: values and ranges, with commas between them. */
export function axisFromText(key: string, text: string): Axis {
  const items = splitItems(text);
  if (items.includes('')) throw usageError(`${key} has an empty value.`, `Write ${key}=a,b. Empty text is "".`);
  if (items.length === 1 && /^(\d+-\d+|\d+(\.\d+)?(:\d+(\.\d+)?){1,2})$/.test(text.trim()))
    throw usageError(`${text} is one value, and not a range.`, `Write a range like 1..5, or text as '"${text}"'.`);
  const parts = items.map((item) => parseRange(item) ?? { count: 1, at: () => valueFromText(item) });
  const count = parts.reduce((sum, part) => sum + part.count, 0);
  if (count > MOST_POINTS) throw tooManyPoints(`${key} has ${count.toLocaleString('en-US')} values`);
  const values = (): Value[] => parts.flatMap((part) => Array.from({ length: part.count }, (_, at) => part.at(at)));
  if (items.some((item) => item.startsWith('{'))) return axisFromValues(key, values());
  return { keys: [key], count, rows: () => values().map((value) => [value as string]), describe: nthValue };
}

/** A table among the values sets each of its keys. */
export function axisFromValues(key: string, values: Value[]): Axis {
  if (!values.length) throw usageError(`${key} has no values.`, 'List one or more.');
  const points = values.map((value): Table => new Map([[key, value]]));
  return axisFromPoints(points, nthValue);
}

export function axisFromPoints(points: Table[], describe: Axis['describe']): Axis {
  const flat = points.map((point) => new Map(leavesOf(point)));
  const keys = [...new Set(flat.flatMap((point) => [...point.keys()]))];
  if (!keys.length) throw usageError('No point sets a key.', 'Write each point like {"lr": 0.1}.');
  if (keys.length > MOST_KEYS) throw usageError(`The points have over ${MOST_KEYS} keys.`, 'Give each the same keys.');
  return { keys, count: flat.length, rows: () => flat.map((point) => keys.map((key) => point.get(key))), describe };
}

function nthValue(row: number): string {
  return `Value ${row + 1}`;
}

/** A comma inside brackets or double quotes belongs to its value. */
function splitItems(text: string): string[] {
  const items = [''];
  let depth = 0;
  for (const [token] of text.matchAll(/"(?:[^"\\]|\\.)*"|./gs)) {
    if (token === '[' || token === '{') depth++;
    if ((token === ']' || token === '}') && depth > 0) depth--;
    if (token === ',' && depth === 0) items.push('');
    else items[items.length - 1] += token;
  }
  if (depth > 0) throw usageError('A bracket opens and never closes.', 'Close it, or put its value in double quotes.');
  return items.map((item) => item.trim());
}
