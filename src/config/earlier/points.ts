import { isDeepStrictEqual } from 'node:util';
import { usageError } from '../../errors.ts';
import type { GivenParams, Parameters } from '../../model/params.ts';
import type { JobSpec } from '../../model/spec.ts';
import { idsIn, onlyTasks, pointOf, type Sweep } from '../../model/sweep.ts';
import { formatRanges } from '../../text/ranges.ts';
import type { Config } from '../config.ts';
import { forEachIn, pointsAreFixed } from '../for-each.ts';
import type { Layer } from '../layers.ts';
import { isArrayOption } from '../params/array.ts';
import { layerOfParams, whatChangesPoints } from '../params/given.ts';
import type { ResolvedParams } from '../params/resolve.ts';
import { pointsOf } from '../params/samples.ts';
import { sweepOf } from '../params/sweep.ts';

export interface TaskChoice {
  /** The tasks that run again, if not all. */
  tasks?: number[];
  /** Whether they keep their indices, as long as they keep their points. Otherwise they are numbered from 0. */
  keepsIndices?: boolean;
  /** The sweep whose folders the tasks get by index, so that no point may change. */
  boundTo?: string;
}

export interface EarlierPoints {
  /** The earlier job's parameters and axes. They go below the new flags. */
  layers: Layer[];
  forEach?: string;
  only?: string;
  /** The one axis of several chosen tasks, which must outlast the new flags. */
  chosen?: GivenParams['axes'][number];
}

/** The points that an earlier job hands to the new one. */
export function earlierPoints(
  config: Config,
  old: JobSpec,
  { changed, set }: { changed: Layer; set: string[] | undefined },
  { tasks, keepsIndices, boundTo = old.forEach }: TaskChoice,
): EarlierPoints {
  const given: GivenParams = old.origin?.params ?? { json: old.params?.json, axes: old.sweep?.axes ?? [] };
  const layers = [layerOfParams(given)];
  if (changed.for_each && old.sweep)
    throw changed.for_each.input.refuse('The earlier job has tasks and parameters of its own.', 'Use sortie run.');
  const each = forEachIn([changed], set, config);
  if (each) return { layers: [each.layer, ...layers], forEach: each.id, only: each.only };
  if (!old.sweep || old.sweep.array) return { layers };

  const swept = given.axes.flatMap(({ keys }) => keys);
  const rival = whatChangesPoints([changed], set, swept);
  if (rival && boundTo) throw pointsAreFixed(rival, boundTo);
  const some = tasks ?? (old.sweep.only === undefined ? undefined : idsIn(old.sweep.only));
  if (!some || boundTo || (!rival && (keepsIndices || !tasks)))
    return { layers, forEach: old.forEach, only: some && formatRanges(some) };
  const sweep = { axes: pointsOf(given) };
  const [task, another] = some;
  // With an axis for each key, a flag can replace any of them.
  const axes =
    another === undefined
      ? pointOf(sweep, task as number).map(([key, json]) => ({ keys: [key], rows: [[json]] }))
      : onlyTasks(sweep, some).axes;
  const picked = { ...given, axes, samples: undefined, seed: undefined };
  return { layers: [layerOfParams(picked)], chosen: another === undefined ? undefined : axes[0] };
}

export function requireChosenTasks({ chosen }: EarlierPoints, { unsettled }: ResolvedParams): void {
  if (!chosen || (!unsettled.samples && isDeepStrictEqual(unsettled.axes[0], chosen))) return;
  throw usageError(
    `The new values of ${chosen.keys.join(', ')} would replace the chosen tasks.`,
    'Leave them out, or name one task as ID.INDEX.',
  );
}

/** The new job's sweep. An array is the earlier job's, from whichever table it came, unless a flag or a new script gives another. */
export function sweepAgain(
  old: Sweep | undefined,
  { axes, only, layers }: { axes: Sweep['axes']; only: string | undefined; layers: Layer[] },
  { changed, hasNewScript }: { changed: Layer; hasNewScript: boolean },
  { tasks }: TaskChoice,
): Sweep | undefined {
  const isTyped = changed.sbatch?.value.some(isArrayOption);
  const sweep = axes.length || old?.array || isTyped || hasNewScript ? sweepOf(axes, layers) : undefined;
  if (!old?.array) return sweep && { ...sweep, only };
  if (axes.length) throw usageError('An array cannot have a sweep too.', 'Leave out the sweep.');
  if (isTyped || (hasNewScript && sweep?.array?.ids !== old.array.ids)) {
    if (!tasks) return sweep;
    throw usageError(
      'Another --array would replace the chosen tasks.',
      'Keep the array as it was, or run all of it again.',
    );
  }
  const { array } = tasks ? onlyTasks(old, tasks) : old;
  return {
    axes,
    maxParallel: sweep?.array ? sweep.maxParallel : (changed.max_parallel?.value ?? old.maxParallel),
    array,
  };
}

/** What differs from the job's table, after two rounds of changes. */
export function changesInAll(
  first: Parameters['changed'] = [],
  then: Parameters['changed'] = [],
): Parameters['changed'] {
  const byKey = new Map(first.map((change) => [change.key, change]));
  for (const change of then) byKey.set(change.key, { ...(byKey.get(change.key) ?? change), to: change.to });
  const changes = [...byKey.values()].filter(({ from, to }) => from !== to);
  return changes.length ? changes : undefined;
}
