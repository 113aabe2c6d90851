import { usageError } from '../../errors.ts';
import type { GivenAxis, GivenParams } from '../../model/params.ts';
import type { Sweep } from '../../model/sweep.ts';
import { checkDepth, lookUp, overlap, type Table, toJson } from '../../text/param-tree.ts';
import { type Layer, latest } from '../layers.ts';
import { isArrayOption, parseArray } from './array.ts';
import { type Axis, checkLength, MOST_POINTS, tooManyPoints } from './axis.ts';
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
  /** The keys that the command's placeholders name. */
  placeholders: string[];
  forHydra: boolean;
  notes: string[];
}

export type GivenAxes = Pick<GivenParams, 'axes' | 'samples' | 'seed'> & {
  /** The keys that this request sweeps, and not an earlier job. */
  swept: string[];
};

/**
 * The axes of all layers make one grid, or under `samples` one space to draw from.
 * A later layer's axis, or `--set`, replaces an axis of just that key.
 */
export function resolveAxes(layers: Layer[], context: SweepContext): GivenAxes {
  const { flags, known, pinned, forHydra, notes } = context;
  const all = layers.flatMap((layer) =>
    (layer.sweep?.value ?? []).map((source) => ({
      ...source,
      layer,
      axis: source.input.blame(() => source.read(notes, forHydra)),
    })),
  );
  for (const { axis, input } of all) for (const key of axis.keys) input.blame(() => checkDepth(key));
  const chosen = all.filter(({ axis: { keys }, layer }, index) => {
    const later = all.slice(index + 1).flatMap((other) => (other.layer === layer ? [] : other.axis.keys));
    return layer === flags || !keys.every((key) => later.includes(key) || pinned.includes(key));
  });
  for (const { axis, mayAdd } of all) if (mayAdd) for (const key of axis.keys) known.add(key);
  for (const { axis, isEarlier } of all) if (isEarlier) for (const key of axis.keys) known.allow(key);
  checkKeys(chosen, known, pinned);
  const swept = chosen.flatMap(({ axis, isEarlier }) => (isEarlier ? [] : axis.keys));
  const built = ({ axis, input }: Chosen) => ({ keys: axis.keys, rows: input.blame(() => filledRows(axis, context)) });
  const samples = samplesIn(layers, flags, chosen.length > 0);
  if (samples) {
    checkSize(samples * chosen.flatMap(({ axis }) => axis.keys).length);
    const axes = chosen.map((each): GivenAxis => {
      const { keys, draw } = each.axis;
      return draw ? { keys: keys as [string], text: draw.text, forHydra: draw.forHydra } : built(each);
    });
    return { axes, samples, seed: latest(layers, 'sample_seed')?.value, swept };
  }
  for (const { axis, input } of chosen) input.blame(() => checkLength(axis));
  const count = chosen.reduce((product, { axis }) => product * BigInt(axis.count), 1n);
  if (count > MOST_POINTS) throw tooManyPoints(`This grid has ${count.toLocaleString('en-US')} points`);
  checkSize(Number(count) * chosen.flatMap(({ axis }) => axis.keys).length);
  return { axes: chosen.map(built), swept };
}

function samplesIn(layers: Layer[], flags: Layer, hasAxes: boolean): number | undefined {
  const samples = latest(layers, 'samples');
  if (flags.samples?.value && !hasAxes)
    throw flags.samples.input.refuse(
      'There is no sweep to draw from.',
      "Add one, such as --sweep 'lr=loguniform(1e-5,1e-2)'.",
    );
  if (flags.sample_seed && !(samples?.value && hasAxes))
    throw flags.sample_seed.input.refuse('This has no effect without a random search.', 'Add --samples N.');
  if (samples && samples.value > MOST_POINTS)
    throw tooManyPoints(`${samples.input.where} asks for ${samples.value} points`);
  return (hasAxes && samples?.value) || undefined;
}

export function checkSize(values: number): void {
  if (values <= MOST_VALUES) return;
  throw usageError('This sweep has over 5,000,000 values.', 'Move the keys that never change to the parameters.');
}

/** How the tasks run. Unlike the axes, this may come from a cluster's table. */
export function sweepOf(axes: Sweep['axes'], layers: Layer[]): Sweep | undefined {
  // As for sbatch, the last `--array` counts.
  const option = layers.flatMap(({ sbatch }) => sbatch?.value ?? []).findLast(isArrayOption);
  const array = option && parseArray(option.value ?? '');
  const limit = latest(layers, 'max_parallel');
  if (!array)
    return axes.length
      ? { axes, maxParallel: limit?.value, taskFolder: latest(layers, 'task_folder')?.value }
      : undefined;
  if (axes.length)
    throw usageError(
      "A job cannot have both a sweep and sbatch's --array.",
      `Leave out the sweep; or take out --array, and sweep its ids too, as in --sweep index=0..9 with {{index}}.`,
    );
  // A limit that was not written for this job does not lift the array's own.
  const limits = [limit?.value, limit?.inherited === false ? undefined : array.throttle].flatMap((most) => most ?? []);
  return { axes, maxParallel: limits.length ? Math.min(...limits) : undefined, array: { ids: array.ids } };
}

function checkKeys(chosen: Chosen[], known: KnownKeys, pinned: string[]): void {
  const seen: string[] = [];
  for (const { axis, input, mayAdd, isEarlier } of chosen) {
    for (const key of axis.keys) {
      const twin = seen.find((other) => overlap(key, other));
      if (twin) throw input.refuse(`${key} is swept twice${twin === key ? '' : `, as ${twin} is`}.`, 'Sweep it once.');
      if (pinned.some((other) => overlap(key, other)))
        throw input.refuse(`${key} is both swept and given by --set.`, 'Leave out one of the two.');
      if (!mayAdd && !isEarlier)
        input.blame(() => known.check(key, 'put + before the key, or before the name of its file'));
      seen.push(key);
    }
  }
}

function filledRows(
  { keys, rows, describe, gapsMayBeNull }: Axis,
  { params, placeholders, notes }: SweepContext,
): string[][] {
  const defaults = keys.map((key) => lookUp(params, key)).map((value) => value && toJson(value));
  const nulled = new Set<string>();
  const fillGap = (key: string, row: number): string => {
    const cause = (): string => `${describe(row)} has no value for ${key}`;
    // In a command, the word null would pass for a value.
    if (!gapsMayBeNull || placeholders.includes(key))
      throw usageError(`${cause()}.`, "Give it one, or give the key a default in the job's parameters.");
    if (!nulled.has(key)) notes.push(`${cause()}, and the job has none of its own, so it is null.`);
    nulled.add(key);
    return 'null';
  };
  return rows(defaults).map((row, index) =>
    row.map((json, column) => json ?? defaults[column] ?? fillGap(keys[column] as string, index)),
  );
}
