import type { RunReport, Stage, WorkloadReport } from '../model.ts';
import { ascending, percentile } from '../percentiles.ts';
import type { Point } from './plot.ts';

/** What the charts show, in a fixed number of points, so that the page does not grow with the run. */

const SLICES = 60;
const DEPTH_SAMPLES = 240;

export interface Slice {
  atMs: number;
  p50: number;
  p99: number;
}

/** When each workload entered a state and left it, from the run's start. */
export type Stays = { entries: Float64Array; exits: Float64Array };

/** From the first workload's `due` to the last one's. */
export function arrivalSpanMs(run: RunReport): number {
  const start = startOf(run);
  return run.workloads.reduce((most, { due = start }) => Math.max(most, due - start), 0);
}

/** A stage's latency by when the workloads were due. Slices without a workload are left out. */
export function latencyOverTime(run: RunReport, stage: Stage): Slice[] {
  const [start, sliceMs] = [startOf(run), (arrivalSpanMs(run) + 1) / SLICES];
  const slices = Array.from({ length: SLICES }, () => ({ sumMs: 0, values: [] as number[] }));
  for (const { due = start, latencyMs } of run.workloads) {
    const [slice, value] = [slices[Math.floor(Math.max(0, due - start) / sliceMs)], latencyMs[stage]];
    if (!slice || value === undefined) continue;
    slice.sumMs += due - start;
    slice.values.push(value);
  }
  return slices.flatMap(({ sumMs, values }) => {
    const sorted = ascending(values);
    const [p50, p99] = [percentile(sorted, 50), percentile(sorted, 99)];
    return p50 === null || p99 === null ? [] : { atMs: sumMs / values.length, p50, p99 };
  });
}

/** At least 0. `Math.max` cannot take a large run's values at once. */
export function mostOf(values: number[]): number {
  return values.reduce((most, value) => Math.max(most, value), 0);
}

/** The percentage of the values in each of `bins` equal parts of `maxMs`. */
export function histogram(values: number[], maxMs: number, bins: number): number[] {
  const counts = new Array<number>(bins).fill(0);
  for (const value of values) {
    const bin = Math.min(bins - 1, Math.floor((value * bins) / maxMs));
    counts[bin] = (counts[bin] ?? 0) + 1;
  }
  return counts.map((count) => (count ? (count * 100) / values.length : 0));
}

/** The stage at which a workload counts as having left the queue. The scale test does not see starts. */
export function queueExitOf({ stages }: RunReport): Stage {
  return !stages.started.count && stages.scheduled.count ? 'scheduled' : 'started';
}

export function staysOf(run: RunReport): Record<'sending' | 'queued' | 'running', Stays> {
  const [start, exit] = [startOf(run), queueExitOf(run)];
  const accepted = run.workloads.filter(({ outcome, due }) => outcome === 'accepted' && due !== undefined);
  type Latency = (latencyMs: WorkloadReport['latencyMs']) => number | undefined;
  const stays = (from: Latency, to: Latency): Stays => {
    const [entries, exits]: [number[], number[]] = [[], []];
    for (const { due = start, latencyMs } of accepted) {
      const [entered, left] = [from(latencyMs), to(latencyMs)];
      if (entered === undefined) continue;
      entries.push(due - start + entered);
      if (left !== undefined) exits.push(due - start + Math.max(entered, left));
    }
    return { entries: ascending(entries), exits: ascending(exits) };
  };
  const arrival: Latency = (ms) => ms.accepted ?? ms.created ?? ms.submitted ?? 0;
  const end: Latency = (ms) => (ms.evicted !== undefined && ms.evicted >= (ms.started ?? 0) ? ms.evicted : ms.finished);
  return {
    sending: stays(() => 0, arrival),
    queued: stays(arrival, (ms) => ms[exit] ?? ms.finished),
    running: stays((ms) => ms.started, end),
  };
}

export function lastChangeMs({ entries, exits }: Stays): number {
  return Math.max(entries.at(-1) ?? 0, exits.at(-1) ?? 0);
}

/** How many workloads are in a state, at even moments up to `untilMs`. */
export function depthOverTime({ entries, exits }: Stays, untilMs: number): Point[] {
  let [entered, left] = [0, 0];
  return Array.from({ length: DEPTH_SAMPLES + 1 }, (_, sample) => {
    const at = (untilMs * sample) / DEPTH_SAMPLES;
    while ((entries[entered] ?? Number.POSITIVE_INFINITY) <= at) entered++;
    while ((exits[left] ?? Number.POSITIVE_INFINITY) <= at) left++;
    return [at, entered - left];
  });
}

function startOf({ startedAt }: RunReport): number {
  return startedAt ? Date.parse(startedAt) : 0;
}
