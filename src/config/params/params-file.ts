import { extname } from 'node:path';
import { usageError } from '../../errors.ts';
import { readDataFile, readingJson } from '../../system/data-file.ts';
import { tomlInput } from '../../system/toml-file.ts';
import { parseExactJson } from '../../text/exact-json.ts';
import type { Table, Value } from '../../text/param-tree.ts';
import { tableFromToml } from '../../text/param-values.ts';
import { valueFromYaml } from './yaml.ts';

const LIMIT_BYTES = 1024 ** 2;

export function readParamsFile(path: string, notes: string[]): Table {
  const text = readDataFile(path, 'parameter file', LIMIT_BYTES);
  const value = parse(path, text, notes);
  if (value instanceof Map) return value;
  throw usageError(
    `${path} holds ${value.startsWith('[') ? 'a list' : 'one value'}, and parameters are a table of names and values.`,
    'Write lr = 0.1 in TOML, lr: 0.1 in YAML, or {"lr": 0.1} in JSON. A list of points goes to --sweep.',
  );
}

function parse(path: string, text: string, notes: string[]): Value {
  switch (formatOf(path, text)) {
    case 'json':
      return readingJson(path, text, () => parseExactJson(text));
    case 'toml':
      return tableFromToml(tomlInput(text, path, {}));
    default:
      return valueFromYaml(text, path, notes);
  }
}

/** By its name; or, as a pipe has no telling one, by its first line. */
function formatOf(path: string, text: string): string {
  const extension = extname(path).slice(1).toLowerCase();
  if (['json', 'toml', 'yaml', 'yml'].includes(extension)) return extension;
  const first = /^[ \t]*([^\s#].*)/m.exec(text)?.[1] ?? '';
  return first.startsWith('{') ? 'json' : /^(\[|[^:]*=)/.test(first) ? 'toml' : 'yaml';
}
