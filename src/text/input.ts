import { isKind, type SortieError, usageError } from '../errors.ts';
import type { Location } from './toml-locator.ts';

/** A file, the `SORTIE_*` variables, or the flags. */
export interface Source {
  /** What its relative paths start from. */
  folder: string;
  env: NodeJS.ProcessEnv;
  /** Names a place in it for a message, such as `sortie.toml:7: jobs.train.gpus` or `--gpus`. */
  describe(path: string[], line: number | undefined): string;
}

/** An unchecked value that knows where it came from, so that any refusal can point there. */
export class Input {
  readonly value: unknown;
  readonly source: Source;
  readonly #location: Location | undefined;
  readonly #path: string[];

  constructor(value: unknown, source: Source, location?: Location, path: string[] = []) {
    this.value = value;
    this.source = source;
    this.#location = location;
    this.#path = path;
  }

  get where(): string {
    return this.source.describe(this.#path, this.#location?.line);
  }

  /** A number, boolean or date as the user wrote it. */
  get written(): string | undefined {
    return this.#location ? this.#location.written : isScalar(this.value) ? String(this.value) : undefined;
  }

  /** The entries of a table, without those that are `undefined`. */
  entries(): Map<string, Input> {
    const { value } = this;
    if (typeof value !== 'object' || value === null || Array.isArray(value) || value instanceof Date) {
      throw this.refuse(
        'This must be a table.',
        'Write { key = "value" }, or keys under a [header] in single brackets.',
      );
    }
    const given = Object.entries(value).filter(([, child]) => child !== undefined);
    return new Map(given.map(([key, child]) => [key, this.#child(key, child, [...this.#path, key])]));
  }

  /** The items of a list. Any other value is a list of one. */
  items(): Input[] {
    if (!Array.isArray(this.value)) return [this];
    return this.value.map((item, index) => this.#child(String(index), item, this.#path));
  }

  refuse(cause: string, fix: string | undefined): SortieError {
    return usageError(`${this.where}: ${cause}`, fix);
  }

  /** Runs a check that knows nothing of places, and adds this one to its refusal. */
  blame<T>(check: () => T): T {
    try {
      return check();
    } catch (error) {
      throw isKind(error, 'usage') ? this.refuse(error.message, error.hint) : error;
    }
  }

  #child(key: string, value: unknown, path: string[]): Input {
    const location = this.#location && (this.#location.children.get(key) ?? { ...this.#location, written: undefined });
    return new Input(value, this.source, location, path);
  }
}

function isScalar(value: unknown): boolean {
  return typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean';
}
