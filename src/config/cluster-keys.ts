import type { Input } from '../text/input.ts';
import type { Reader } from '../text/readers.ts';

/** A cluster's table from every file that has one. The keys that its type asks for are the valid ones. */
export class ClusterKeys {
  readonly asked = new Map<string, Reader<unknown>>();
  readonly #tables: Map<string, Input>[];

  constructor(tables: Map<string, Input>[]) {
    this.#tables = tables;
  }

  all<T>(key: string, read: Reader<T>): T[] {
    this.asked.set(key, read);
    return this.#tables.flatMap((table) => table.get(key) ?? []).map(read);
  }

  latest<T>(key: string, read: Reader<T>): T | undefined {
    return this.all(key, read).at(-1);
  }
}
