import type { Lane } from '../../model/race.ts';
import { POD_SWEEP_PARALLELISM } from '../../model/sweep-limits.ts';

export const UNLIMITED = Number.POSITIVE_INFINITY;

/** How many tasks may run at once in all. `--max-parallel` gives every lane the same number, and a cluster's table its own. */
export function limitOfWhole(lanes: Lane[]): number {
  return Math.max(...lanes.map(({ spec }) => spec.sweep?.maxParallel ?? UNLIMITED));
}

/** How many may run at once in one lane, however many shards it has. */
export function limitOfLane({ spec, cluster }: Lane): number {
  const hasPods = cluster.type === 'kubernetes' || cluster.type === 'runai';
  return spec.sweep?.maxParallel ?? (hasPods ? POD_SWEEP_PARALLELISM : UNLIMITED);
}
