import { parseRanges } from '../text/ranges.ts';
import type { Race } from './race.ts';
import type { Run } from './run.ts';
import { isFinal } from './status.ts';
import { taskRuns, withTaskNews } from './tasks.ts';
import type { Fingerprint } from './tending.ts';

/** All that the ledger knows of one job. */
export interface JobRecord extends Run {
  /** Set on a race's own record, which no cluster knows. Its `cluster` and `spec` are those of the first lane. */
  race?: Race;
  /** Why the last query failed. While it is set, `status` may be out of date. */
  staleBecause?: string;
  /** Set before a cancel is sent, so that a later command sends it again if it did not arrive. */
  cancelRequested?: boolean;
  cancelSent?: boolean;
  /** The tasks of a sweep that were cancelled by themselves, as `0-3,7`; and whether the cluster has been told of all. */
  cancelledTasks?: string;
  areTaskCancelsSent?: boolean;
  /** The tasks of a sweep that have ended, and whose log and outputs are home. */
  collectedTasks?: string;
  /** It waits on this machine for the jobs in `after`, and no cluster knows it yet. */
  isHeld?: boolean;
  /** Kept for as long as a keeper may have to send the job. */
  fingerprint?: Fingerprint;
  /** Whether a keeper downloads its log and outputs: its cluster does not keep them, or it has `autoPull`. */
  fetchesInBackground?: boolean;
  /** When this machine learned that it had ended, by this machine's clock. */
  endSeenAt?: string;
  /** What the last process that tended it died of. */
  keeperCrash?: { at: string; message: string };
  /** A request whose reply was lost may still reach the scheduler. Until this time, queries look out for it. */
  straysUntil?: string;
  /** The length of the log, once the whole of it is home. */
  logHomeBytes?: number;
  /** Whether the log and all outputs have come home since the job ended. */
  collected?: boolean;
  /** Which of its results went from the cluster before they came home; and of a sweep, the tasks that those were of. */
  lostResults?: string;
  lostTasks?: string;
  /** False once `on_pull` has been started, and true once it has succeeded. */
  hasRunOnPull?: boolean;
  /** Whether the scheduler's own objects have been removed, as they are once the results are home. */
  released?: boolean;
  /** Whether `gc` has removed the job's folder from the cluster. */
  removed?: boolean;
}

/** What a change to a task's stand-in makes of the sweep. Its other marks are not kept. */
export function changeOfSweep(sweep: JobRecord, task: number, { status }: Partial<JobRecord>): Partial<JobRecord> {
  return status && !isFinal(sweep.status.state) ? { status: withTaskNews(sweep, [[task, status]]) } : {};
}

export function taskRecords(sweep: JobRecord): (task: number) => JobRecord {
  const runOf = taskRuns(sweep);
  const lost = new Set(parseRanges(sweep.lostTasks));
  return (task) => ({
    ...runOf(task),
    logHomeBytes: undefined,
    lostResults: lost.has(task) ? sweep.lostResults : undefined,
  });
}
