import { type Clock, OBSERVED_STAGES } from '../../model/stages.ts';
import type { Arrivals, FailureKind } from '../format.ts';

export const STAGES = ['submitted', 'accepted', ...OBSERVED_STAGES] as const;
export type Stage = (typeof STAGES)[number];

export const FAILURE_KINDS = ['rejected', 'throttled', 'lost', 'login'] as const satisfies FailureKind[];

export const PERCENTS = { p50: 50, p90: 90, p99: 99, max: 100 } as const;
export type Statistic = keyof typeof PERCENTS;
export const STATISTICS = Object.keys(PERCENTS) as Statistic[];

export const RESOLUTION_MS: Record<Clock, number> = { client: 1, cluster: 1000 };

export type Outcome = 'accepted' | 'failed' | 'unanswered' | 'neverSent';

export interface LoadReport<Run extends RunSummary = RunReport> {
  percentileMethod: 'nearest-rank';
  runs: Run[];
  /** They apply to the last run. */
  thresholds: Verdict[];
}

/** `null` is a figure that the folder does not hold. */
export interface RunSummary extends Record<Exclude<Outcome, 'accepted'>, number | null> {
  /** As the caller named it. */
  dir: string;
  source: 'sortie' | 'scale-test';
  id: string | null;
  cluster: string | null;
  arrivals: Arrivals | null;
  startedAt: string | null;
  count: number;
  accepted: number;
  /** The workloads that were seen to finish with a failure. */
  unsuccessful: number | null;
  /** From the first attempt to the last answer, without the gaps before resumes. */
  submittingMs: number;
  /** Accepted workloads per second. */
  rate: number | null;
  /** Waits that overlap are added up. */
  throttling: { count: number; waitedMs: number } | null;
  /** The cluster's clock minus this machine's. */
  clock: { offsetMs: number; errorMs: number } | null;
  stages: Record<Stage, StageSummary>;
  steps: Step[];
  errors: ErrorGroup[];
  /** What a reader must know to trust the figures. */
  notes: string[];
}

export interface RunReport extends RunSummary {
  workloads: WorkloadReport[];
}

export type Percentiles = Record<`${Statistic}Ms`, number | null>;

export interface StageSummary extends Percentiles {
  /** The workloads that have a time. The percentiles are theirs. */
  count: number;
  /** The workloads that were not seen to get this far. */
  missing: number;
  clock: Clock | 'mixed' | null;
  resolutionMs: number | null;
}

export interface Step extends Percentiles {
  from: Stage | 'due';
  to: Stage;
  count: number;
  meanMs: number;
  /** Of the sum of all steps' means, from 0 to 1. */
  share: number;
}

export interface ErrorGroup {
  kind: string;
  count: number;
  /** The commonest messages. Those that differ only in the workload's name count as one. */
  samples: { message: string; count: number }[];
}

export interface WorkloadReport {
  index: number;
  name: string;
  outcome: Outcome;
  nativeId?: string;
  /** Milliseconds since 1970. */
  due?: number;
  /** From `due`. A stage that was not observed is absent. */
  latencyMs: Partial<Record<Stage, number>>;
  error?: { kind: string; message: string };
}

export interface Verdict {
  threshold: string;
  isBreached: boolean;
  /** In milliseconds, for a latency. `null` if it is not known, which is a breach. */
  value: number | null;
  reason: string;
}

/** What a reader finds in a result folder. */
export interface Recording
  extends Pick<
    RunSummary,
    'source' | 'id' | 'cluster' | 'arrivals' | 'submittingMs' | 'throttling' | 'clock' | 'notes'
  > {
  traces: Trace[];
}

/** One workload, with its times as they were read. */
export interface Trace extends Omit<WorkloadReport, 'latencyMs'> {
  times: Partial<Record<Stage, number>>;
  hasFailed?: true;
  /** The `stageBit` of each time that is on the cluster's clock. A set for each of 100,000 workloads costs too much. */
  clusterStages: number;
}

export function stageBit(stage: Stage): number {
  return 1 << STAGES.indexOf(stage);
}
