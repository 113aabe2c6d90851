import { numberFromFile, valueFromText } from '../../config/params/values.ts';
import { usageError } from '../../job/errors.ts';
import { isJsonNumber } from '../../job/exact-json.ts';
import { listOfValues, type Table, textOf, toJson, type Value } from '../../job/param-tree.ts';
import { KINDS, type Kind, NULLABLE } from './keys.ts';

const EXPECTED: Record<Exclude<Kind, 'any'>, [what: string, fix: string]> = {
  text: ['text', 'Put it in quotes.'],
  integer: ['a whole number', 'Write digits alone, such as 4.'],
  number: ['a number', 'Write it like 0.5 or 3e-4.'],
  boolean: ['true or false', 'Write true or false.'],
  texts: ['a list of text', 'Write ["a", "b"], or in a flag a,b.'],
  list: ['a list', 'Write it as JSON, such as [1, 2].'],
  table: ['a table', 'Write it as JSON, or give its keys one by one, as in --dataset.bos-token 2.'],
};

/** The type that a config file gives to a key of its own. */
export function kindOf(value: Value): Kind {
  if (value instanceof Map) return 'table';
  if (value.startsWith('[')) return value.startsWith('["') ? 'texts' : 'list';
  if (value.startsWith('"')) return 'text';
  return isJsonNumber(value) ? 'number' : 'boolean';
}

/** Reads a flag's or a variable's text as its key's type, so that the flavor `7` stays text. */
export function valueFromWord(key: string, kind: Kind, word: string): Value {
  if (NULLABLE.includes(key) && /^(null|None)$/.test(word)) return 'null';
  if (kind === 'text') return JSON.stringify(word);
  const value = valueFromText(word.trim());
  const isList = typeof value === 'string' && value.startsWith('[');
  if (kind === 'any' && !(value instanceof Map)) return value;
  if ((kind !== 'texts' && kind !== 'list') || isList) return conformed(key, kind, value);
  if (kind === 'list' && value instanceof Map) return listOfValues([value]);
  // Cutting broken JSON at its commas would give items that nobody meant.
  if (/^\s*[[{].*["'{]/s.test(word)) throw mismatch(kind, JSON.stringify(word));
  const items = word
    .replace(/^\s*\[(.*)\]\s*$/s, '$1')
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);
  return listOfValues(items.map((item) => (kind === 'texts' ? JSON.stringify(item) : valueFromText(item))));
}

/** Checks a value against its key's type. As in the original, `"8"` will do for a number and `yes` for true. */
export function conformed(key: string, kind: Kind, value: Value): Value {
  if (value === 'null' && NULLABLE.includes(key)) return value;
  if (value instanceof Map && (kind === 'table' || kind === 'any')) return conformedTable(key, value);
  if (kind === 'any') return value;
  const leaf = value instanceof Map ? undefined : conformedLeaf(kind, value);
  if (leaf === undefined) throw mismatch(kind, toJson(value));
  return leaf;
}

function conformedTable(prefix: string, table: Table): Table {
  return new Map(
    [...table].map(([name, value]) => {
      const key = `${prefix}.${name}`;
      return [name, conformed(key, KINDS.get(key) ?? 'any', value)];
    }),
  );
}

function conformedLeaf(kind: Exclude<Kind, 'any'>, json: string): string | undefined {
  const text = textOf(json).trim();
  switch (kind) {
    case 'text':
      return json.startsWith('"') ? json : undefined;
    case 'integer': {
      const digits = text.replaceAll('_', '').replace(/\.0*$/, '');
      if (/^[+-]?\d+$/.test(digits)) return String(BigInt(digits));
      return isJsonNumber(text) && Number.isSafeInteger(Number(text)) ? String(Number(text)) : undefined;
    }
    case 'number':
      // JSON has no infinity, and the trainer reads it from text.
      if (/^[+-]?inf$/.test(text)) return json;
      return [numberFromFile(text)].find(isJsonNumber);
    case 'boolean':
      if (/^(true|t|yes|y|on|1)$/i.test(text)) return 'true';
      return /^(false|f|no|n|off|0)$/i.test(text) ? 'false' : undefined;
    case 'texts':
      return json.startsWith('[') && JSON.parse(json).every((item: unknown) => typeof item === 'string')
        ? json
        : undefined;
    case 'list':
      return json.startsWith('[') ? json : undefined;
    case 'table':
      return undefined;
  }
}

function mismatch(kind: Exclude<Kind, 'any'>, json: string): Error {
  const [what, fix] = EXPECTED[kind];
  return usageError(`This must be ${what}, and is ${json}.`, fix);
}

/** As `JSON.stringify` with an indent of 2, which would respell `1.0` and round a 64-bit seed. */
export function indentedJson(table: Table): string {
  let depth = 0;
  const newLine = (change: number): string => {
    depth += change;
    return `\n${'  '.repeat(depth)}`;
  };
  return toJson(table).replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]/g, (token) => {
    if (token === '{' || token === '[') return token + newLine(1);
    if (token === '}' || token === ']') return newLine(-1) + token;
    if (token === ',') return token + newLine(0);
    return token === ':' ? ': ' : token;
  });
}
