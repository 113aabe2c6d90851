import type { Reader } from '../text/readers.ts';
import type { Guard } from './trust/guards.ts';

/** Where job keys stand. `job` also covers the `SORTIE_*` variables and the flags. */
export type Scope = 'defaults' | 'cluster' | 'job' | 'on_cluster';

interface Traits {
  /** Where it may stand, if not everywhere. */
  scopes?: Scope[];
  /** No `SORTIE_*` variable gives it. None gives a list or a table in any case. */
  noVariable?: true;
  /** With this it has a flag, which may be repeated if the key takes a list or a table. */
  help?: string;
  /** The placeholder for the flag's value. A switch has none. */
  value?: string;
  short?: string;
  /** The flag's name, if it is not the key's. */
  name?: string;
  /** The help of `--no-NAME`, if there is such a flag. */
  negation?: string;
  /** Makes a table of a repeated flag's words. */
  parse?(words: string[], env: NodeJS.ProcessEnv): unknown;
}

/** A row of the key table. */
export interface Key<T = unknown, Given = unknown> extends Traits {
  read: Reader<T, Given>;
  guard: Guard;
  isPod?: boolean;
}

export function key<T, Given = string>(read: Reader<T, Given>, guard: Guard, traits?: Traits): Key<T, Given> {
  return { read, guard, ...traits };
}

/** A key that would make no sense for all jobs. */
export const ownKey: typeof key = (...row) => ({ ...key(...row), scopes: ['job', 'on_cluster'] });

/** A key that describes a pod. A request with one is refused unless it may run as a pod. */
export const podKey: typeof key = (...row) => ({ ...key(...row), isPod: true });

export type SnakeCase<Name> = Name extends `${infer First}${infer Rest}`
  ? `${First extends Lowercase<First> ? First : `_${Lowercase<First>}`}${SnakeCase<Rest>}`
  : Name;

export function snakeCase(field: string): string {
  return field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

export function flagName(field: string, { name }: Traits): string {
  return name ?? snakeCase(field).replaceAll('_', '-');
}
