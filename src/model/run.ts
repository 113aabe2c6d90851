import type { Cluster } from './cluster.ts';
import type { Handoff } from './handoff.ts';
import type { JobSpec, Snapshot } from './spec.ts';
import type { Status } from './status.ts';

/** What was asked for. It stays as submitted, but `sortie login` may point `cluster` at the job's new address. */
export interface Submission {
  id: string;
  /** The folder that was submitted. Outputs come home to its `sortie-runs/`. */
  project: string;
  cluster: Cluster;
  spec: JobSpec;
  submittedAt: string;
  snapshot?: Snapshot;
  git?: GitSource;
  /** The digest of each file that `spec.prepare` names, in its order. */
  prepareDigests?: string[];
  /** Set if this is one of a race's submissions. */
  entrant?: EntrantOf;
  /** `spec.after` and `spec.from`, as they were looked up. Only release 0.1 has `prefix`, and it has no `handoffs`. */
  after?: Predecessor[];
  from?: { id: string; prefix?: string };
  /** The earlier jobs' files that it gets. */
  handoffs?: Handoff[];
  /** Set if this is a shard. The first two name the record of its sweep, and `only` is that sweep's own. */
  shard?: { id: string; submittedAt: string; only?: string };
  /** Whether it comes from the record that it carries on its cluster, and not from a submission by this machine. */
  isAdopted?: boolean;
  /** Stands for the user while the job is sent, where its files and objects will have no owner of their own. */
  owner?: string;
  /** Set on the stand-in for one task of a sweep, whose id is `ID.INDEX`. No such record is stored. */
  task?: number;
}

/** On an entrant's record. */
export interface EntrantOf {
  /** These name the race's record. */
  id: string;
  submittedAt: string;
  /** For a home: the claim that it must take in order to run. */
  claim?: string;
  /** Whether the job may leave this run between two attempts. */
  moves?: boolean;
  /** How many attempts other runs have made before it. */
  after?: number;
}

export interface Predecessor extends Pick<Submission, 'id' | 'project' | 'submittedAt' | 'task'> {
  isAnyEnd: boolean;
  /** The scheduler's own ids for it, if the scheduler does the waiting. */
  nativeIds?: string[];
  /** Set if it is a whole sweep; and for an array, its ids, as `1-3,7`. */
  taskCount?: number;
  taskIds?: string;
}

export interface GitSource {
  commit: string;
  /** The project, relative to the repository's root, with no slash at either end. Empty at the root. */
  prefix: string;
}

/** Where the cluster put a job. */
export interface Placement {
  nativeId: string;
  /** The cluster's `root`, as it expanded for this job. */
  root?: string;
  /** The Slurm cluster, if it is not the login node's own; or the machine that a local job runs on. */
  site?: string;
  /** A sweep's arrays, as far as they have been accepted. `first` and `last` are tasks. */
  arrays?: { nativeId: string; first: number; last: number }[];
  /** How many tasks a machine's cores have room for, where those are all that limits a sweep. */
  slots?: number;
  /** Why the scheduler did not take the next array. */
  unsentBecause?: string;
}

/** One submission to one cluster, as far as it has come. It is all that a backend sees of a job. */
export interface Run extends Submission {
  status: Status;
  placement?: Placement;
  /** Set before a cancel is sent, so that a later command sends it again if it did not arrive. */
  cancelRequested?: boolean;
  cancelSent?: boolean;
  /** The tasks of a sweep that were cancelled by themselves, as `0-3,7`. */
  cancelledTasks?: string;
  /** The tasks of a shard that will never start in it, as they have moved to another. */
  takenBack?: string;
  /** Whether the log and all outputs have been downloaded since it ended; and of a sweep, the tasks for which that holds. */
  collected?: boolean;
  collectedTasks?: string;
  /** Whether the scheduler's own objects have been removed, as they are once the results are downloaded. */
  released?: boolean;
}

/** The commit that the cluster checks out. Where it cannot, the commit travels as a snapshot. */
export function checkoutOf({ spec, git, snapshot }: Submission): GitSource | undefined {
  return spec.sync === 'git' && !snapshot ? git : undefined;
}

/** The jobs whose exit records this job's runner reads before it starts, as the scheduler's word is no proof. */
export function provenByRunner({ after = [] }: Submission): Predecessor[] {
  return after.filter(({ nativeIds, isAnyEnd }) => nativeIds && !isAnyEnd);
}
