import { usageError } from '../errors.ts';
import { lazy } from './lazy.ts';

/** Parameters as a tree. A leaf, which may be a list, is JSON text, so that no number is ever respelled. */
export type Value = string | Table;
export type Table = Map<string, Value>;

/** Trees are walked by recursion. */
export const DEEPEST = 100;

/** One part of a dotted key that a flag or a placeholder can name. */
const PART = String.raw`[\p{L}\p{M}\p{N}_-]+`;
export const KEY = String.raw`(?=[\p{L}_])${PART}(?:\.${PART})*`;
const wholeKey = lazy(() => new RegExp(`^${KEY}$`, 'u'));

export function isKey(text: string): boolean {
  return wholeKey().test(text);
}

export function checkDepth(key: string): void {
  if (key.split('.', DEEPEST + 1).length <= DEEPEST) return;
  throw usageError(`The key ${key.slice(0, 20)}... has more than ${DEEPEST} dotted parts.`, 'Nest it less deeply.');
}

/** Whether one key is the other, or lies inside it. */
export function overlap(one: string, other: string): boolean {
  return one === other || one.startsWith(`${other}.`) || other.startsWith(`${one}.`);
}

export function toJson(value: Value): string {
  if (typeof value === 'string') return value;
  return `{${[...value].map(([key, child]) => `${JSON.stringify(key)}:${toJson(child)}`).join(',')}}`;
}

export function listOfValues(items: Value[]): string {
  return `[${items.map(toJson).join(',')}]`;
}

/** What fills a placeholder: text without its quotes, and anything else as JSON. */
export function textOf(json: string): string {
  return json.startsWith('"') ? JSON.parse(json) : json;
}

export function lookUp(table: Table, key: string): Value | undefined {
  const [name, rest] = firstStep(table, key);
  const child = table.get(name);
  if (rest === undefined) return child;
  return child instanceof Map ? lookUp(child, rest) : undefined;
}

/** A copy in which the dotted key has this value. Tables merge. */
export function withValue(table: Table, key: string, value: Value): Table {
  const copy = new Map(table);
  put(copy, key, value);
  return copy;
}

/** A name with a dot in it stays one name, unless it spells a key that `base` has. */
export function merged(base: Table, later: Table): Table {
  const copy = new Map(base);
  for (const [name, value] of later) {
    if (lookUp(base, name) === undefined) copy.set(name, value);
    else put(copy, name, value);
  }
  return copy;
}

/** Every value that is not a table with entries, by dotted key. */
export function leavesOf(table: Table, prefix = ''): [key: string, json: string][] {
  return [...table].flatMap(([name, value]): [string, string][] =>
    value instanceof Map && value.size ? leavesOf(value, `${prefix}${name}.`) : [[prefix + name, toJson(value)]],
  );
}

function put(table: Table, key: string, value: Value): void {
  const [name, rest] = firstStep(table, key);
  const old = table.get(name);
  if (rest !== undefined) table.set(name, withValue(old instanceof Map ? old : new Map(), rest, value));
  else table.set(name, old instanceof Map && value instanceof Map ? merged(old, value) : value);
}

function firstStep(table: Table, key: string): [name: string, rest?: string] {
  const dot = key.indexOf('.');
  return dot < 0 || table.has(key) ? [key] : [key.slice(0, dot), key.slice(dot + 1)];
}

export function isDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((child) => isDeeperThan(child, depth - 1));
}
