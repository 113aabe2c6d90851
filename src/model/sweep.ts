import { formatRanges, parseRanges } from '../text/ranges.ts';

/** The points are the product of the axes, and the last axis changes fastest. */
export interface Sweep {
  /** A row has one value for each dotted key, as JSON with each number as the user wrote it. */
  axes: { keys: string[]; rows: string[][] }[];
  /** The tasks that run, as `0-3,7`, if not all. They keep their indices. */
  only?: string;
  maxParallel?: number;
  /** Where tasks unpack. By default on the node if their copies would burden the shared disk. */
  taskFolder?: 'node' | 'shared';
  /** Set for sbatch's `--array`, which has no axes. Its tasks go by its own ids, and all work in one folder. */
  array?: {
    /** As written, without the throttle, such as `0-15:4,20`. */
    ids: string;
    /** In a rerun of some tasks, those that run. They still see the bounds and the count of `ids`. */
    only?: string;
  };
}

type Swept = { sweep?: Sweep };

/** A sweep is asked for its ids once for each task. */
const knownIds = new WeakMap<Sweep, number[]>();

export function isArray({ sweep }: Swept): boolean {
  return sweep?.array !== undefined;
}

/** Ascending, and each once. */
export function idsIn(ranges: string): number[] {
  return [...new Set(parseRanges(ranges))].sort((a, b) => a - b);
}

/** The numbers that the tasks go by, ascending: an array's own ids, those in `only`, or else those from 0. */
export function taskIds({ sweep }: Swept): readonly number[] {
  if (!sweep) return [];
  const listed = sweep.array ? (sweep.array.only ?? sweep.array.ids) : sweep.only;
  const ids =
    knownIds.get(sweep) ?? (listed ? idsIn(listed) : Array.from({ length: taskCount({ sweep }) }, (_, task) => task));
  knownIds.set(sweep, ids);
  return ids;
}

/** A task's position among the run's own, from 0: its line of the points, and what a scheduler counts by. It is -1 for no task of the run. */
export function positionOf(swept: Swept, task: number): number {
  const ids = taskIds(swept);
  let [low, high] = [0, ids.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((ids[middle] as number) < task) low = middle + 1;
    else high = middle;
  }
  return ids[low] === task ? low : -1;
}

/** The positions of these tasks, as `0-3,7`. It is short for tasks that follow one another in the run, whatever their ids. */
export function positionsOf(swept: Swept, tasks: number[]): string {
  const positions = new Set(tasks.map((task) => positionOf(swept, task)));
  positions.delete(-1);
  return formatRanges([...positions].sort((a, b) => a - b));
}

/** Undoes `positionsOf`. */
export function tasksAt(swept: Swept, positions: string): number[] {
  const ids = taskIds(swept);
  return parseRanges(positions, ids.length).map((position) => ids[position] as number);
}

export function taskCount({ sweep }: Swept): number {
  if (sweep?.array || sweep?.only) return taskIds({ sweep }).length;
  return sweep ? sweep.axes.reduce((count, { rows }) => count * rows.length, 1) : 0;
}

export function sweptKeys({ sweep }: Swept): string[] {
  return sweep?.axes.flatMap(({ keys }) => keys) ?? [];
}

/** The swept keys of one task, each with its value as JSON. */
export function pointOf({ axes }: Sweep, task: number): [key: string, json: string][] {
  let rest = task;
  const chosen = axes.toReversed().map(({ keys, rows }) => {
    const row = rows[rest % rows.length] as string[];
    rest = Math.floor(rest / rows.length);
    return keys.map((key, column): [string, string] => [key, row[column] as string]);
  });
  return chosen.reverse().flat();
}

/** A sweep of just these tasks, numbered afresh unless they are an array's. */
export function onlyTasks(sweep: Sweep, tasks: number[]): Sweep {
  if (sweep.array) return { ...sweep, array: { ids: sweep.array.ids, only: formatRanges(tasks) } };
  const rows = tasks.map((task) => pointOf(sweep, task).map(([, json]) => json));
  return { ...sweep, only: undefined, axes: [{ keys: sweep.axes.flatMap(({ keys }) => keys), rows }] };
}
