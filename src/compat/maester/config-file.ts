import type { Input } from '../../config/input.ts';
import { readDataFile } from '../../config/params/data-file.ts';
import { valueFromToml } from '../../config/params/values.ts';
import { tomlInput } from '../../config/toml-file.ts';
import type { Table, Value } from '../../job/param-tree.ts';
import { nearest } from '../../job/suggest.ts';
import { KINDS } from './keys.ts';
import { conformed } from './values.ts';

const LIMIT_BYTES = 1024 ** 2;

/** A key that maester's main branch lacks passes with a note, since other branches have their own. */
export function readConfigFile(path: string, notes: string[]): Table {
  const readTable = (table: Input, prefix: string): Table =>
    new Map([...table.entries()].map(([name, input]) => [name, read(prefix + name, input)]));
  const read = (key: string, input: Input): Value => {
    if (key === 'config_file') throw input.refuse('One config file cannot name another.', 'Use --config-file.');
    const kind = KINDS.get(key);
    if (kind === 'table') return readTable(input, `${key}.`);
    if (!kind) {
      const close = nearest(key, KINDS.keys());
      const guess = close ? ` Did you mean ${close}?` : '';
      notes.push(`${input.where}: sortie does not know this key, and hands it to the trainer as it is.${guess}`);
    }
    return input.blame(() => conformed(key, kind ?? 'any', valueFromToml(input)));
  };
  return readTable(tomlInput(readDataFile(path, 'config file', LIMIT_BYTES), path, {}), '');
}
