import type { Clock } from '../../model/stages.ts';
import {
  RESOLUTION_MS,
  type Recording,
  STAGES,
  type Stage,
  type StageSummary,
  stageBit,
  type Trace,
  type WorkloadReport,
} from './model.ts';
import { percentilesOf } from './percentiles.ts';

/** A timer can fire a little early. */
const TIMER_SLACK_MS = 5;

export interface Latencies {
  workloads: WorkloadReport[];
  stages: Record<Stage, StageSummary>;
  /** How many times lie further before their `due` than the clocks can explain. They are left out. */
  impossible: number;
}

/** Turns times into latencies from each workload's `due`, and sums up each stage. */
export function latenciesOf({ traces, clock: skew }: Recording): Latencies {
  const workloads = traces.map(({ index, name, outcome, nativeId, due, error }): WorkloadReport => {
    return { index, name, outcome, nativeId, due, latencyMs: {}, error };
  });
  // The cluster cuts its times down to the second, so a quick stage can seem to come before its `due`.
  const slackMs = { client: TIMER_SLACK_MS, cluster: RESOLUTION_MS.cluster + (skew?.errorMs ?? 0) };
  let impossible = 0;
  const summarize = (stage: Stage): StageSummary => {
    const values: number[] = [];
    const clocks = new Set<Clock>();
    const bit = stageBit(stage);
    let missing = 0;
    for (const trace of traces) {
      const at = trace.times[stage];
      if (at === undefined || trace.due === undefined) {
        if (at === undefined && fallsShort(trace, stage)) missing++;
        continue;
      }
      const clock = trace.clusterStages & bit ? 'cluster' : 'client';
      const latency = at - (clock === 'cluster' ? (skew?.offsetMs ?? 0) : 0) - trace.due;
      if (latency < -slackMs[clock]) {
        impossible++;
        continue;
      }
      const value = Math.max(0, Math.round(latency));
      (workloads[trace.index] as WorkloadReport).latencyMs[stage] = value;
      values.push(value);
      clocks.add(clock);
    }
    const [only = null] = clocks;
    const clock = clocks.size > 1 ? 'mixed' : only;
    const resolutionMs = clock && RESOLUTION_MS[clock === 'client' ? 'client' : 'cluster'];
    return { count: values.length, missing, ...percentilesOf(values), clock, resolutionMs };
  };
  const stages = Object.fromEntries(STAGES.map((stage) => [stage, summarize(stage)])) as Latencies['stages'];
  return { workloads, stages, impossible };
}

/** Whether a workload without a time for a stage may never have reached it, as opposed to passing it unseen. */
function fallsShort({ outcome, times }: Trace, stage: Stage): boolean {
  if (stage === 'evicted') return false;
  if (stage === 'submitted') return outcome === 'neverSent';
  if (stage === 'accepted') return outcome !== 'accepted';
  return stage === 'finished' || times.started === undefined;
}

export function latenciesAt(workloads: WorkloadReport[], stage: Stage): number[] {
  return workloads.map(({ latencyMs }) => latencyMs[stage]).filter((value) => value !== undefined);
}
