import type { LoadPlan } from '../model/load-plan.ts';
import type { Sighting } from '../model/stages.ts';

/** Raise it, with a migration in `folder.ts`, for any change but a new optional field or a new kind of event. */
export const LOAD_FORMAT = 1;

export type Arrivals =
  | { kind: 'concurrency'; concurrency: number }
  | { kind: 'batches'; size: number; delaySeconds: number }
  | { kind: 'rate'; perSecond: number; burst?: number };

/** `DIR/run.json`. It is written once, before anything is sent. */
export interface LoadRun extends LoadPlan {
  format: number;
  createdAt: string;
  arrivals: Arrivals;
  /** For `submitted.json`. */
  projectName: string;
  namespace: string;
}

/** Why a submission failed for good. `lost` is a time-out or a broken link after which the cluster did not have it. */
export type FailureKind = 'rejected' | 'throttled' | 'lost' | 'login';

/**
 * One line of `DIR/journal.jsonl`. `index` is the workload's; times are milliseconds since 1970, on this machine's clock
 * unless `clock` says otherwise.
 */
export type LoadEvent =
  /** Before each attempt. `due` is when the arrivals called for it, which every latency counts from. */
  | { event: 'sending'; index: number; at: number; due: number }
  /** `isFound` means that the reply was lost and a lookup found it, so `at` is not when it was accepted. */
  | { event: 'accepted'; index: number; at: number; nativeId: string; isFound?: true }
  | { event: 'throttled'; index: number; at: number; waitMs: number; message: string }
  /** A later `sending` for the same workload, by `--resume`, takes its place. */
  | { event: 'failed'; index: number; at: number; kind: FailureKind; message: string }
  /** The first for a workload and a stage counts. */
  | ({ event: 'stage' } & Sighting)
  /** The cluster's clock minus this machine's, to within `errorMs`. Times on the cluster's clock are stored as they were read. */
  | { event: 'clock'; at: number; offsetMs: number; errorMs: number }
  | { event: 'resumed' | 'cleaned'; at: number };
