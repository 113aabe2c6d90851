import { randomUUID } from 'node:crypto';
import { parseExactJson } from './exact-json.ts';
import { leavesOf, type Table } from './param-tree.ts';

/** Parameters or metrics. A JavaScript number cannot hold `1.0` or a 64-bit seed, so `jsonOf` gives the digits. */
export type Values = Record<string, unknown>;

export type Leaves = [key: string, json: string][];

const sources = new WeakMap<object, string>();

/** Parses a JSON object, and remembers how it was written. */
export function valuesFrom(json: string): Values {
  const values = JSON.parse(json);
  sources.set(values, json);
  return values;
}

export function valuesFromLeaves(leaves: Leaves): Values {
  return valuesFrom(`{${leaves.map(([key, json]) => `${JSON.stringify(key)}:${json}`).join(',')}}`);
}

/** By dotted key, each as it was written. */
export function leavesIn(values: Values): Leaves {
  return leavesOf(parseExactJson(sources.get(values) ?? JSON.stringify(values)) as Table);
}

/** As `JSON.stringify`, but the numbers in parameters and metrics keep the digits that they were written with. */
export function jsonOf(value: unknown, indent?: number): string {
  const texts: string[] = [];
  let mark: string | undefined;
  const standIn = (_: string, each: unknown): unknown => {
    const source = sources.get(each as object);
    if (source === undefined || source === '{}') return each;
    mark ??= randomUUID();
    return `${mark}${texts.push(source) - 1}`;
  };
  const json = JSON.stringify(value, standIn, indent);
  return mark ? json.replace(new RegExp(`"${mark}(\\d+)"`, 'g'), (_, index) => texts[index] as string) : json;
}
