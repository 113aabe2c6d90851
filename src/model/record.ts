import { parseRanges } from '../text/ranges.ts';
import type { Lane, Race } from './race.ts';
import type { Run, Submission } from './run.ts';
import type { Spread } from './spread.ts';
import type { Status } from './status.ts';
import { taskRuns } from './tasks.ts';

/** What the ledger knows of a job. Only `apply` changes one. */
export type JobRecord = RunRecord | HeldRecord | RaceRecord | SpreadRecord;
export type RunRecord = SingleRecord | SweepRecord;

/** One run: a job of its own, a race's entrant, or a view of one task of a sweep. */
export interface SingleRecord extends Run, Tracking, Results {
  kind: 'single';
}

/** One run with many tasks. */
export interface SweepRecord extends Run, Tracking, Results {
  kind: 'sweep';
}

/** It waits on this machine for the jobs in `after`, and no cluster knows it yet. */
export interface HeldRecord extends Submission, Tracking {
  kind: 'held';
}

/** No cluster knows it: its entrants have records of their own. Its `cluster` and `spec` are those of the first lane. */
export interface RaceRecord extends Submission, Tracking {
  kind: 'race';
  race: Race;
}

/** A sweep on several clusters. No cluster knows it: its shards have records of their own. Its `cluster` and `spec` are those of the first lane. */
export interface SpreadRecord extends Submission, Tracking {
  kind: 'spread';
  spread: Spread;
}

interface Tracking {
  status: Status;
  /** Why the last query failed. While it is set, `status` may be out of date. */
  staleBecause?: string;
  cancelRequested?: boolean;
  /** Kept for as long as the keeper may have to send the job. */
  fingerprint?: Fingerprint;
  /** Whether the keeper downloads its log and outputs: its cluster does not keep them, or it has `autoPull`. */
  fetchesInBackground?: boolean;
  /** When this machine learned that it had ended, by this machine's clock. */
  endSeenAt?: string;
  /** The last fault of the keeper's own while it worked on this job. */
  keeperCrash?: { at: string; message: string };
  /** Set once files may have been staged for it. `uses` comes when all are: the earlier runs whose folders it still needs. */
  staged?: { uses?: string[] };
  /** Whether nothing of it is on a cluster, as `gc` has removed it or it never got there. */
  removed?: boolean;
}

interface Results extends Losses {
  /** Whether the cluster has been told of all `cancelledTasks`. */
  areTaskCancelsSent?: boolean;
  /** A request whose reply was lost may still reach the scheduler. Until this time, queries look out for it. */
  straysUntil?: string;
  /** The length of the log, once the whole of it is downloaded. */
  logHomeBytes?: number;
  /** False once `on_pull` has been started, and true once it has succeeded. */
  hasRunOnPull?: boolean;
}

/** Which results went from the cluster before they were downloaded; and of a sweep, the tasks that those were of. */
export interface Losses {
  lostResults?: string;
  lostTasks?: string;
}

/** Salted digests of what a job was submitted with, by name. They tell whether a later command has the same values. */
export interface Fingerprint {
  salt: string;
  variables: Record<string, string>;
  /** Of the path that PATH gave for each. */
  programs: Record<string, string>;
  /** For each of a race's lanes, or for the one job. */
  secrets: Record<string, string>[];
}

/** What names a record within its project. */
export type JobRef = Pick<Submission, 'id' | 'submittedAt' | 'task'>;

export interface Lookup {
  /** The record of a job, an entrant or a task in the same project as `known`. */
  related(known: Pick<Submission, 'project'>, ref: JobRef): JobRecord | undefined;
}

export function isRun(record: JobRecord): record is RunRecord {
  return record.kind === 'single' || record.kind === 'sweep';
}

/** The places of a job that has several. */
export function lanesOf(record: JobRecord): Lane[] {
  return record.kind === 'race' ? record.race.lanes : record.kind === 'spread' ? record.spread.lanes : [];
}

/** A job's lanes, or the job itself if it has one place. */
export function lanesOrSelf(record: JobRecord): (Lane | JobRecord)[] {
  const lanes = lanesOf(record);
  return lanes.length ? lanes : [record];
}

export function asRun(run: Run & Tracking): RunRecord {
  return { ...run, kind: run.spec.sweep ? 'sweep' : 'single' };
}

/** Gives views of a sweep's tasks, which pass for jobs of their own wherever one is read or followed. */
export function taskRecords(sweep: JobRecord): (task: number) => SingleRecord {
  const runOf = taskRuns(sweep);
  const { lostTasks, lostResults }: Losses = isRun(sweep) ? sweep : {};
  const lost = new Set(parseRanges(lostTasks));
  return (task) => ({
    ...runOf(task),
    kind: 'single',
    logHomeBytes: undefined,
    lostResults: lost.has(task) ? lostResults : undefined,
  });
}
