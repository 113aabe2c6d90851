import type { JobSpec } from './spec.ts';

/** The points are the product of the axes, and the last axis changes fastest. */
export interface Sweep {
  /** A row has one value for each dotted key, as JSON with each number as the user wrote it. */
  axes: { keys: string[]; rows: string[][] }[];
  maxParallel?: number;
  /** Where tasks unpack. By default on the node if their copies would burden the shared disk. */
  taskFolder?: 'node' | 'shared';
}

export function taskCount({ sweep }: Pick<JobSpec, 'sweep'>): number {
  return sweep ? sweep.axes.reduce((count, { rows }) => count * rows.length, 1) : 0;
}

export function sweptKeys({ sweep }: Pick<JobSpec, 'sweep'>): string[] {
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

/** A sweep of just these tasks, numbered afresh. */
export function onlyTasks(sweep: Sweep, tasks: number[]): Sweep {
  const rows = tasks.map((task) => pointOf(sweep, task).map(([, json]) => json));
  return { ...sweep, axes: [{ keys: sweep.axes.flatMap(({ keys }) => keys), rows }] };
}
