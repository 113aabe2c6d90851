import type { Leaves } from './as-written.ts';
import { JsonError, parseExactJson } from './exact-json.ts';
import { leavesOf, type Value } from './param-tree.ts';

/** Strings come first, so that a word inside one is passed over. */
const NOT_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"?|(-?Infinity|NaN)/gs;

/** The values of a `metrics.json` by dotted key, or `undefined` if it is not JSON. Python's `NaN` becomes text. */
export function parseMetrics(text: string): Leaves | undefined {
  const json = text.replace(/^\ufeff/, '').replace(NOT_FINITE, (token, word) => (word ? `"${word}"` : token));
  const tree = exactly(json) ?? lastKeyWinning(json);
  if (tree === undefined) return undefined;
  return typeof tree === 'string' ? [['value', tree]] : leavesOf(tree);
}

function exactly(json: string): Value | undefined {
  try {
    return parseExactJson(json);
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

/** The exact reader refuses a key that is given twice, which JSON allows. */
function lastKeyWinning(json: string): Value | undefined {
  try {
    return exactly(JSON.stringify(JSON.parse(json)));
  } catch {
    return undefined;
  }
}
