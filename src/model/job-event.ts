import type { AdoptedRaceEvent } from './adopted-race.ts';
import type { Cluster } from './cluster.ts';
import type { RaceEvent } from './race-event.ts';
import type { Losses } from './record.ts';
import type { Placement } from './run.ts';
import type { SpreadEvent } from './spread.ts';
import type { Status, WaitReason } from './status.ts';

/** All that can happen to a job. An event that does not fit the job as it is by then changes nothing. */
export type JobEvent =
  CommonEvent | HeldEvent | SendingEvent | ResultsEvent | RaceEvent | AdoptedRaceEvent | SpreadEvent;

export type CommonEvent =
  /** Of the whole job, or of these tasks. The cluster is told afresh. */
  | { type: 'cancel-requested'; tasks?: number[] }
  /** The job is certain never to run, and nothing of it is on a cluster. */
  | {
      type: 'never-ran';
      detail: string;
      reason?: 'dependency' | 'setup';
      isCancelled?: boolean;
      mayLeaveStrays?: boolean;
    }
  /** Before the first of its `handoffs` is staged; and with `uses`, after the last. */
  | { type: 'staged'; uses?: string[] }
  | { type: 'unstaged' }
  | { type: 'stale'; because: string }
  | { type: 'keeper-failed'; message: string };

export type HeldEvent = { type: 'waits'; detail: string; waitReason: WaitReason } | { type: 'due' };

export type SendingEvent =
  /** `wasInDoubt` if an earlier request's reply was lost. */
  | { type: 'accepted'; placement: Placement; wasInDoubt: boolean }
  /** A held job whose turn had come did not reach its cluster. */
  | { type: 'held-again'; status: Status }
  /** With a placement, the withdrawal came too late. */
  | { type: 'withdrawn'; placement: Placement | undefined }
  /** The answer to a query that began at `askedAt`. */
  | { type: 'observed'; askedAt: string; status: Status; placement?: Placement; staleBecause?: string }
  /** What the job's own files say. */
  | { type: 'reported'; status: Status }
  /** `tasks` is `cancelledTasks` as it was when they were sent. */
  | { type: 'cancel-sent'; tasks?: string }
  /** These tasks are certain never to start in this run. */
  | { type: 'taken-back'; tasks: number[] }
  | { type: 'rest-offered'; placement: Placement }
  | { type: 'rest-blocked'; because: string }
  | { type: 'repointed'; cluster: Cluster };

export type ResultsEvent =
  | { type: 'background-fetch'; isWanted: boolean }
  | { type: 'log-downloaded'; bytes: number }
  /** `isWhole` is for a single job, and `tasks`, those whose files have all come, for a sweep. */
  | { type: 'outputs-downloaded'; losses: Losses; isWhole: boolean; tasks: number[] }
  /** All that the job wrote was seen to be on this machine. */
  | { type: 'verified'; logBytes: number }
  | { type: 'on-pull'; hasSucceeded: boolean }
  | { type: 'released'; losses?: Losses }
  | { type: 'removed'; losses?: Losses; logBytes?: number };
