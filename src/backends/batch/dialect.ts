import type { Cluster } from '../../model/cluster.ts';
import type { Run, Submission } from '../../model/run.ts';
import type { JobSpec } from '../../model/spec.ts';
import type { Section } from '../../transport/shell.ts';
import type { Backend, Insight, Plan } from '../backend.ts';
import type { FolderOwner } from '../folder/parts.ts';
import type { Root } from '../folder/root.ts';
import type { Outcome, SchedulerView } from '../folder/verdict.ts';

export type BatchCluster = Extract<Cluster, { loginNodes: string[]; diskLagSeconds: number }>;

export interface Batch {
  cluster: BatchCluster;
  root: Root;
  dialect: Dialect;
}

/**
 * One scheduler's commands and replies. All shell text runs on the login node, after `prelude`.
 * A site is another cluster that the login node can submit to. `$site` is empty for its own.
 */
export interface Dialect extends Partial<Pick<Backend, 'inside' | 'load'>>, Pick<FolderOwner, 'listQueue'> {
  name: string;
  submitCommand: string;
  /**
   * Shell text that finds the scheduler's commands, and defines `accepted_in OUTPUT` (as `acceptedIn`),
   * `cancel_ids [NATIVE_ID...]` for `$site`, and, if there are sites, `own_site`, which prints the login node's.
   */
  prelude: string;
  /** It does no I/O, and refuses what the scheduler cannot run. */
  render(job: Submission): Request;
  /** `NATIVE_ID` or `NATIVE_ID;SITE`, if this line of the submit command's output says that it has taken a job. */
  acceptedIn(line: string): string | undefined;
  setbackIn(message: string): Setback | undefined;
  /** Shell text that asks each site once about all of these jobs. */
  queueScript(jobs: Run[]): string;
  readQueue(reply: Section[], site: string | undefined): Listing;
  /** Shell text that stops a job at `$site` and any twin of it, but never a stranger that has been given its old id. */
  cancelScript(job: Run): string;

  /** For the user, from the reply to an accepted submission. */
  warningsIn?(reply: Section[]): string[];
  /** After a refusal: a dialect that words the job so that it may be taken, or else advice. */
  remedy?(job: Submission, refusal: string): Promise<{ dialect?: Dialect; hint?: string }>;
  /** What the scheduler has written into a job's folder about stopping it. */
  loggedOutcome?(schedulerLog: string | undefined): Outcome | undefined;
  /** Whether it logs this job's warning signal as if that were a cancel. */
  logsWarningAsCancel?(spec: JobSpec): boolean;
  /** Whether `render` has the scheduler wait for the `nativeIds` of `job.after`. */
  hasDependencies?: boolean;
  /** For sweeps: shell text that defines the functions which `submit-arrays.sh` lists. An array's id is a number, and `cancel_ids` takes `ID_[0-3,7]`. */
  arrays?: string;
  requeue?: {
    mayRequeue(spec: JobSpec): boolean;
    /** Shell text that submits the attempt as a new job in the folder `$dir`, and reports as `submit.sh` does. */
    nextAttemptScript(owed: Owed, isRemote: boolean): string;
  };
  /** Shell text that defines a `send` which has the scheduler judge the job without queueing it. There is no folder. */
  dryRunScript?(job: Submission): string;
  insight?: Pick<Insight, 'check' | 'diagnose' | 'capacity'>;
}

export interface Request extends Plan {
  /** The job's own files, from `jobFiles`. */
  files: Record<string, string>;
  /** Shell text that runs before anything is written. */
  before: string;
  /** Shell text that defines `send`, which calls the submit command for the job in `$dir`. */
  sending: string;
}

/** A failure that is not the job's: a `lost` reply, so that it may be queued; a `limit` for now; a scheduler that is `down`. */
export type Setback = 'lost' | 'limit' | 'down';

export interface Listing {
  /** Of several rows with one native id, the first counts. */
  rows: Row[];
  /** Set if the scheduler did not answer. */
  staleBecause?: string;
  /** Set if it keeps a history of ended jobs, and that did not answer. */
  historyOutage?: string;
}

export interface Row {
  /** For an array's tasks, such as `12_3` or `12_[4-7,9]`. */
  nativeId: string;
  /** Its name up to any `|/`, or `/ID` if it is that job under another name. */
  name: string;
  view: SchedulerView;
}

/** A job or a task that has left the queue, though another attempt was to follow. */
export interface Owed {
  job: Run;
  /** How many attempts it has made, and the native id of the last. */
  attempts: number;
  nativeId: string;
}
