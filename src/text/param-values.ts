import { isJsonNumber, JsonError, parseExactJson } from './exact-json.ts';
import type { Input } from './input.ts';
import { listOfValues, type Table, type Value } from './param-tree.ts';

/** JSON has no word for infinity, but this is a number that its readers take for it. */
export const INFINITY = '1e999';

/** A value from a flag, a variable or a cell: JSON if it is that, and else text. So `007` is text, and `1.0` is not. */
export function valueFromText(text: string): Value {
  if (isJsonNumber(text) || text === 'null') return text;
  if (/^(true|True|TRUE|false|False|FALSE)$/.test(text)) return text.toLowerCase();
  if (/^-?\.\d+([eE][+-]?\d+)?$/.test(text)) return text.replace('.', '0.');
  try {
    if (/^["[{]/.test(text)) return parseExactJson(text);
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
  }
  return JSON.stringify(text);
}

/** What TOML or Python takes for a number, in JSON's spelling. `007`, `inf` and `nan` have none, and are text. */
export function numberFromFile(written: string): string {
  const bare = written.replaceAll('_', '').replace(/^\+/, '');
  if (/^0[xob][\da-f]+$/i.test(bare)) return String(BigInt(bare));
  const spelled = bare.replace(/^(-?)\.(?=\d)/, '$10.').replace(/\.(?=[eE]|$)/, '.0');
  return isJsonNumber(spelled) ? spelled : JSON.stringify(written);
}

export function valueFromToml(input: Input): Value {
  const { value } = input;
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return JSON.stringify(value);
  if (typeof value === 'number' || typeof value === 'bigint') return numberFromFile(input.written ?? String(value));
  if (value instanceof Date) return JSON.stringify(input.written ?? value.toISOString());
  return Array.isArray(value) ? listOfValues(input.items().map(valueFromToml)) : tableFromToml(input);
}

export function tableFromToml(input: Input): Table {
  return new Map([...input.entries()].map(([key, child]) => [key, valueFromToml(child)]));
}
