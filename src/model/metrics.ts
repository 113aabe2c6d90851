import type { Leaves } from '../text/as-written.ts';
import { JsonError, parseExactJson } from '../text/exact-json.ts';
import { type Table, toJson } from '../text/param-tree.ts';

/** Strings come first, so that a word inside one is passed over. */
const NOT_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"?|(-?Infinity|NaN)/gs;
/** A long key stands before each key inside it, so a small file could fill the memory. */
const MOST_KEY_CHARACTERS = 16 * 1024 ** 2;

type Leaf = { path: string[]; json: string };

/** The values of a `metrics.json` by dotted key, or else what is wrong with it. Python's `NaN` becomes text. */
export function parseMetrics(text: string): Leaves | string {
  if (text.trim() === '') return 'it is empty';
  const json = text.replace(/^\ufeff/, '').replace(NOT_FINITE, (token, word) => (word ? `"${word}"` : token));
  try {
    const tree = parseExactJson(json, { lastKeyWins: true });
    if (typeof tree === 'string') return [['value', tree]];
    const leaves = leavesUnder(tree, []);
    const size = leaves.reduce((sum, { path }) => path.reduce((more, part) => more + part.length, sum), 0);
    return size > MOST_KEY_CHARACTERS ? 'its keys are too long' : named(leaves);
  } catch (error) {
    if (error instanceof JsonError) return 'it is not one JSON value';
    throw error;
  }
}

function leavesUnder(table: Table, above: string[]): Leaf[] {
  return [...table].flatMap(([name, value]) => {
    const path = [...above, name];
    return value instanceof Map && value.size ? leavesUnder(value, path) : { path, json: toJson(value) };
  });
}

/** `{"a.b": 1, "a": {"b": 2}}` spells one key twice. There a name with a dot in it gets quotes, as in TOML. */
function named(leaves: Leaf[]): Leaves {
  const counts = new Map<string, number>();
  for (const { path } of leaves) counts.set(path.join('.'), (counts.get(path.join('.')) ?? 0) + 1);
  const isSpecial = (part: string, clashes: boolean): boolean =>
    (clashes && part.includes('.')) || (counts.size < leaves.length && part.includes('"'));
  return leaves.map(({ path, json }) => {
    const clashes = counts.get(path.join('.')) !== 1;
    return [path.map((part) => (isSpecial(part, clashes) ? JSON.stringify(part) : part)).join('.'), json];
  });
}
