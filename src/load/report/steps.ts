import { type RunReport, STAGES, type Step } from './model.ts';
import { percentilesOf } from './percentiles.ts';

/** An eviction is not on the way to a start, and the time until the end is the workload's own. */
const WAY_TO_START = STAGES.filter((stage) => stage !== 'evicted' && stage !== 'finished');

/**
 * The time between consecutive stages, of those that the run observed. Stages can overlap, and their clocks differ, so a
 * step counts from the latest stage so far: none is negative, and a workload's steps add up to its whole wait.
 */
export function stepsOf({ stages, workloads }: Pick<RunReport, 'stages' | 'workloads'>): Step[] {
  const way = WAY_TO_START.filter((stage) => stages[stage].count > 0);
  const reachedMs = new Float64Array(workloads.length);
  const steps = way.flatMap((to, position) => {
    const from = way[position - 1];
    const values: number[] = [];
    for (const { index, latencyMs } of workloads) {
      const [before = 0, after] = [reachedMs[index], latencyMs[to]];
      if (after === undefined) continue;
      if (!from || latencyMs[from] !== undefined) values.push(Math.max(0, after - before));
      reachedMs[index] = Math.max(before, after);
    }
    if (!values.length) return [];
    const meanMs = Math.round(values.reduce((sum, value) => sum + value, 0) / values.length);
    return { from: from ?? ('due' as const), to, count: values.length, meanMs, ...percentilesOf(values) };
  });
  const totalMs = steps.reduce((sum, { meanMs }) => sum + meanMs, 0);
  return steps.map((step) => ({ ...step, share: totalMs ? step.meanMs / totalMs : 0 }));
}
