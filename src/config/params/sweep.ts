import { usageError } from '../../job/errors.ts';
import { lookUp, overlap, type Table, toJson } from '../../job/param-tree.ts';
import type { Sweep } from '../../job/sweep.ts';
import { type Layer, latest } from '../layers.ts';
import { type Axis, MOST_POINTS, tooManyPoints } from './axis.ts';
import type { AxisSource } from './keys.ts';
import type { KnownKeys } from './known-keys.ts';

/** A sweep is stored in the job's record, and sent with the job. */
const MOST_VALUES = 5_000_000;

type Chosen = AxisSource & { axis: Axis; layer: Layer };

export interface SweepContext {
  flags: Layer;
  /** The values of a point that leaves a key out. */
  params: Table;
  known: KnownKeys;
  /** The keys of `--set`. */
  pinned: string[];
  notes: string[];
}

/** The axes of all layers make one grid. A later layer's axis, or `--set`, replaces an axis of just that key. */
export function resolveAxes(layers: Layer[], { flags, params, known, pinned, notes }: SweepContext): Sweep['axes'] {
  const all = layers.flatMap((layer) =>
    (layer.sweep?.value ?? []).map((source) => ({
      ...source,
      layer,
      axis: source.input.blame(() => source.read(notes)),
    })),
  );
  const chosen = all.filter(({ axis: { keys }, layer }, index) => {
    const later = all.slice(index + 1).flatMap((other) => (other.layer === layer ? [] : other.axis.keys));
    return layer === flags || !keys.every((key) => later.includes(key) || pinned.includes(key));
  });
  for (const { axis, mayAdd } of all) if (mayAdd) for (const key of axis.keys) known.add(key);
  checkKeys(chosen, known, pinned);
  const count = chosen.reduce((product, { axis }) => product * BigInt(axis.count), 1n);
  if (count > MOST_POINTS) throw tooManyPoints(`This grid has ${count.toLocaleString('en-US')} points`);
  if (Number(count) * chosen.flatMap(({ axis }) => axis.keys).length > MOST_VALUES)
    throw usageError('This sweep has over 5,000,000 values.', 'Move the keys that never change to the parameters.');
  return chosen.map(({ axis, input }) => ({ keys: axis.keys, rows: input.blame(() => filledRows(axis, params)) }));
}

/** How the tasks run. Unlike the axes, this may come from a cluster's table. */
export function sweepOf(axes: Sweep['axes'], layers: Layer[]): Sweep | undefined {
  if (!axes.length) return undefined;
  return { axes, maxParallel: latest(layers, 'max_parallel')?.value, taskFolder: latest(layers, 'task_folder')?.value };
}

function checkKeys(chosen: Chosen[], known: KnownKeys, pinned: string[]): void {
  const seen: string[] = [];
  for (const { axis, input, mayAdd } of chosen) {
    for (const key of axis.keys) {
      const twin = seen.find((other) => overlap(key, other));
      if (twin) throw input.refuse(`${key} is swept twice${twin === key ? '' : `, as ${twin} is`}.`, 'Sweep it once.');
      if (pinned.some((other) => overlap(key, other)))
        throw input.refuse(`${key} is both swept and given by --set.`, 'Leave out one of the two.');
      if (!mayAdd) input.blame(() => known.check(key, 'put + before the key, or before the name of its file'));
      seen.push(key);
    }
  }
}

function filledRows({ keys, rows, describe }: Axis, params: Table): string[][] {
  const defaults = keys.map((key) => lookUp(params, key)).map((value) => value && toJson(value));
  return rows().map((row, index) =>
    row.map((json, column) => {
      const value = json ?? defaults[column];
      if (value !== undefined) return value;
      const cause = `${describe(index)} has no value for ${keys[column]}.`;
      throw usageError(cause, "Give it one, or give the key a default in the job's parameters.");
    }),
  );
}
