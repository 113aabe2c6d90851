import { readDataFile, requireUnicode } from '../../system/data-file.ts';
import { isPresent } from '../../system/local-paths.ts';
import { readTextFile } from '../../system/text-file.ts';
import { tomlInput } from '../../system/toml-file.ts';
import type { Input } from '../../text/input.ts';
import { toJson } from '../../text/param-tree.ts';
import { tableFromToml } from '../../text/param-values.ts';

const LIMIT_BYTES = 1024 ** 2;

/** A TOML file of keys. Their names and values are for config.py to judge. */
export class ConfigFile {
  readonly path: string;
  /** Numbers keep their digits, so that `1.0` stays a float and a 64-bit seed stays whole. */
  readonly json: string;
  readonly #root: Input;

  constructor(path: string) {
    this.path = path;
    // Read once, as it may be a pipe. For a missing file, the stricter reader names the nearest one.
    const text = (isPresent(path) ? readTextFile : readDataFile)(path, 'config file', LIMIT_BYTES);
    requireUnicode(text, path);
    this.#root = tomlInput(text, path, {});
    this.json = toJson(tableFromToml(this.#root));
  }

  /** The entry for a dotted key. */
  entry(key: string): Input | undefined {
    let input: Input | undefined = this.#root;
    for (const name of key.split('.')) {
      const { value } = input;
      if (typeof value !== 'object' || Array.isArray(value) || value instanceof Date) return undefined;
      input = input.entries().get(name);
      if (!input) return undefined;
    }
    return input;
  }
}

/** What the user gave, beside variables. */
export interface Given {
  args: string[];
  file?: ConfigFile;
}
