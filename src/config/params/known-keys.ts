import { usageError } from '../../errors.ts';
import { leavesOf, lookUp, type Table } from '../../text/param-tree.ts';
import { nearest } from '../../text/suggest.ts';

const MOST_LISTED = 12;

/** Tells a key that the job knows from a mistyped one. */
export class KnownKeys {
  readonly #declared: Table;
  /** Keys that a placeholder names, or that were added on purpose. */
  readonly #others: string[];

  /** Keys that were written with `+`. */
  readonly added = new Set<string>();
  /** Hydra has a configuration of its own, and checks keys against that. */
  readonly #takesAny: boolean;

  constructor(declared: Table, placeholders: string[], takesAny: boolean) {
    this.#takesAny = takesAny;
    this.#declared = declared;
    this.#others = [...placeholders];
  }

  get all(): string[] {
    return [...new Set([...leavesOf(this.#declared).map(([key]) => key), ...this.#others])];
  }

  add(key: string): void {
    this.#others.push(key);
    this.added.add(key);
  }

  /** For a key that an earlier job had. */
  allow(key: string): void {
    this.#others.push(key);
  }

  /** Refuses a key that cannot take a single value. `toAdd` says how to insist. */
  check(key: string, toAdd: string): void {
    const old = lookUp(this.#declared, key);
    if (old instanceof Map && old.size) {
      const [inner] = leavesOf(old, `${key}.`)[0] ?? [];
      throw usageError(
        `${key} is a table of parameters.`,
        `Name one of them, such as ${inner}. To replace it, ${toAdd}.`,
      );
    }
    // Where nothing is declared, there is nothing to mistype.
    if (old !== undefined || !this.#declared.size || this.#takesAny || this.#others.includes(key)) return;
    throw usageError(`The job has no parameter ${key}.`, `${suggestKey(key, this.all)} To add it, ${toAdd}.`);
  }
}

export function suggestKey(key: string, keys: string[]): string {
  const meant = nearest(key, keys) ?? keys.find((other) => other.endsWith(`.${key}`));
  if (meant) return `Did you mean "${meant}"?`;
  if (!keys.length) return 'It has none.';
  return `The parameters are: ${keys.slice(0, MOST_LISTED).join(', ')}${keys.length > MOST_LISTED ? ' and more' : ''}.`;
}
