import { usageError } from '../../errors.ts';
import { pointOf, type Sweep, sweptKeys, taskCount } from '../../model/sweep.ts';
import { parseExactJson } from '../../text/exact-json.ts';
import { lookUp, merged, type Table, toJson, type Value, withValue } from '../../text/param-tree.ts';
import { asDeferred, asWritten, holdsDeferred, MISSING } from './deferred.ts';
import { Interpolator, sweptValue } from './interpolation.ts';
import { checkSize } from './sweep.ts';

type Axes = Sweep['axes'];

/** As `OmegaConf.merge`: `???` replaces no value, and a table goes on top of the one that a reference names. */
export function mergedAsOmegaConf(base: Table, later: Table): Table {
  const prepare = (old: Table, next: Table): Table =>
    new Map(
      [...next].flatMap(([name, value]): [string, Value][] => {
        const before = old.get(name);
        if (before !== undefined && asDeferred(value)?.text === MISSING) return [];
        if (before === undefined || !(value instanceof Map)) return [[name, value]];
        if (before instanceof Map) return [[name, prepare(before, value)]];
        const named = lookUp(base, /^\$\{([^${}]+)\}$/.exec(asDeferred(before)?.text ?? '')?.[1] ?? '');
        return [[name, named instanceof Map ? merged(named, prepare(named, value)) : value]];
      }),
    );
  return base.size ? merged(base, prepare(base, later)) : later;
}

/** Resolves references. A value that refers to a swept one differs between tasks, and so is swept along with it. */
export function settle(params: Table, axes: Axes): { params: Table; axes: Axes } {
  if (!holdsDeferred(toJson(params))) return { params, axes };
  const sweep = { axes };
  const keys = sweptKeys({ sweep });
  const valuesAt = (task: number): string[] => pointOf(sweep, task).map(([, json]) => json);
  const tree = keys.reduce((table, key, column) => withValue(table, key, sweptValue(column)), params);
  const interpolator = new Interpolator(tree);
  interpolator.usePoint(valuesAt(0));
  const varying = new Map(keys.map((key, column) => [key, { path: key.split('.'), json: sweptValue(column) }]));

  function settled(value: Value, path: string[]): Value {
    const key = path.join('.');
    if (!varying.has(key)) {
      if (value instanceof Map)
        return new Map([...value].map(([name, child]) => [name, settled(child, [...path, name])]));
      if (!holdsDeferred(value)) return value;
      // A swept key has taken the place of this value, or of the table around it.
      if (keys.some((swept) => swept.startsWith(`${key}.`))) throw insideReference(key);
      interpolator.usedPoint = false;
      const resolved = interpolator.resolve(value, path);
      if (!interpolator.usedPoint) return resolved;
      if (lookUp(tree, key) !== value)
        throw usageError(`${key} refers to a swept key, and a part of its own name holds a dot.`, 'Rename it.');
      varying.set(key, { path, json: value });
    }
    return parseExactJson(asWritten(toJson(value)));
  }

  const fixed = settled(params, []) as Table;
  const hasDeferredDefault = axes.some(({ rows }) => rows.some((row) => row.some(holdsDeferred)));
  if (varying.size === keys.length && !hasDeferredDefault) return { params: fixed, axes };
  const count = taskCount({ sweep });
  checkSize(count * varying.size);
  const rows = Array.from({ length: count }, (_, task) => {
    interpolator.usePoint(valuesAt(task));
    return [...varying.values()].map(({ path, json }) => toJson(interpolator.resolve(json, path)));
  });
  return { params: fixed, axes: [{ keys: [...varying.keys()], rows }] };
}

/** Refuses to set a key inside a table that is only a reference, which would silently lose the table's other keys. */
export function checkNotInsideReference(params: Table, key: string): void {
  for (const { index } of key.matchAll(/\./g)) {
    const text = asDeferred(lookUp(params, key.slice(0, index)))?.text;
    if (text && text !== MISSING) throw insideReference(key.slice(0, index));
  }
}

function insideReference(key: string): Error {
  return usageError(`${key} is a reference, so no key inside it can be set.`, 'Set the key where the reference leads.');
}
