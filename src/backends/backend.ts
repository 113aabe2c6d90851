import type { Duplex } from 'node:stream';
import { SortieError } from '../errors.ts';
import type { Capacity } from '../model/capacity.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Diagnosis } from '../model/diagnosis.ts';
import type { LoadPlan } from '../model/load-plan.ts';
import type { Watcher } from '../model/progress.ts';
import type { Placement, Run, Submission } from '../model/run.ts';
import type { JobSpec, Secrets, Snapshot } from '../model/spec.ts';
import type { SampledTimes } from '../model/stages.ts';
import type { Status } from '../model/status.ts';
import type { Attachment } from '../transport/shell.ts';
import type { Prompting } from '../transport/ssh/master.ts';
import type { AllJobs } from './all-jobs.ts';
import type { Discovered } from './discovered.ts';
import type { Gates } from './gates.ts';
import type { Disks } from './handoff/disks.ts';
import type { LoadDriver } from './load/driver.ts';
import type { Wanted } from './load/sampling.ts';
import type { Located } from './place.ts';

/** One cluster, as the engine sees it. A method that cannot reach the cluster throws; it never guesses. */
export interface Backend {
  /** It may change with `connection.survey`. */
  readonly supports: Support;
  readonly connection: Connection;
  readonly scheduler: Scheduler;
  readonly files: JobFiles;
  readonly gates: Gates;
  readonly inside: Inside;
  readonly secrets: SecretStore;
  readonly insight: Insight;
  /** Left out where the cluster has no machine to work on between jobs. */
  openLoginNode?(): Promise<LoginNodeAccess>;
  readonly load?: LoadTesting;
  readonly namespace?: NamespaceView;
}

/** The way to the cluster. */
export interface Connection {
  /** Logs in if need be, so that a cluster that is out of reach fails before anything is recorded. */
  connect(signal?: AbortSignal): Promise<void>;
  /** After `connect`: gets ready for a request that is about to come, unless `signal` calls it off. */
  openAhead?(signal: AbortSignal): Promise<void>;
  /** Ends a connection that outlives this process, and says whether there was one. */
  disconnect(): Promise<boolean>;
  /**
   * The cluster's settings with all that they leave to the site filled in, as a job's record should keep them.
   * `plan` goes by what it found. Without `spec` it only reads: a dry run gives none, and a real submission does.
   */
  survey?(signal?: AbortSignal, spec?: JobSpec): Promise<Cluster>;
  /** Whether a job inherits the environment of the process that submits it. */
  passesEnvironment?(): Promise<boolean>;
}

/** What queues and runs jobs. */
export interface Scheduler {
  /** Builds the exact request, and refuses what this cluster cannot run. It does no I/O. */
  plan(job: Submission): Plan;
  /**
   * Sends the job. It throws `Unconfirmed` if the job may have been accepted; after any other error it was not.
   * Sending one job twice is safe: its command still runs once.
   */
  submit(job: Submission, secrets: Secrets, watcher: Watcher): Promise<Placement>;
  /** Asks the scheduler once about all these runs, and only reads. The answers are in the same order. */
  observe(jobs: Run[], signal?: AbortSignal): Promise<Observation[]>;
  /** Makes sure that an unconfirmed job never runs. If it is too late for that, gives the job's placement. */
  withdraw(job: Submission): Promise<Placement | undefined>;
  /** Asks the scheduler to stop these jobs, or tasks. `observe` tells when they have. */
  cancel(jobs: Run[]): Promise<void>;
  /** For a job that is sent later: keeps what it names on the cluster as that is now. */
  hold?(job: Submission, watcher: Watcher): Promise<void>;
  /** Offers the scheduler the tasks of a sweep that it has not taken yet. */
  sendRest?(sweep: Run, signal?: AbortSignal): Promise<Placement>;
  /**
   * Makes sure that these tasks never start in this run, and takes them out of its queue. It gives those for which that
   * is certain, now or since an earlier call. The others have started, or may have. It is safe to repeat, and to die in.
   */
  takeBack?(sweep: Run, tasks: number[], signal?: AbortSignal): Promise<number[]>;
  /** The scheduler's ids for an unfinished job, if it can itself make a job of this cluster wait for them. */
  dependableIds?(earlier: Run): string[] | undefined;
  /** Why this accepted job cannot start until `watch` has yielded `handedOver`. */
  stillNeedsClient?(job: Run): string | undefined;
  /** For a job that is not sent yet, where no two jobs may have one native name. */
  isNameInUse?(job: Submission, signal?: AbortSignal): Promise<boolean>;
  /**
   * What this user's runs on the cluster carry of their records, whichever machine submitted them. It only reads.
   * For `unfinished` it may leave out runs that are over, and gives none where it cannot look.
   */
  discover(signal?: AbortSignal, wanted?: 'unfinished'): Promise<Discovered[]>;
  /** Where end notes cost an object each: has one kept for these runs, as two machines know them now. */
  markAdopted?(jobs: Run[], signal?: AbortSignal): Promise<void>;
}

/** A run's snapshot, log and outputs. */
export interface JobFiles {
  /** Uploads a snapshot ahead of time, and gives the number of bytes sent. */
  upload(snapshot: Snapshot, watcher: Watcher): Promise<number>;
  /** The log from a byte offset, and changes of state, without asking the scheduler. It ends only by throwing. */
  watch(job: Run, offset: number, watcher: Following): AsyncGenerator<RunEvent, void>;
  /** The log from a byte offset to its present end. */
  readLog(job: Run, offset: number, signal?: AbortSignal): AsyncGenerator<Buffer, void>;
  openOutputs(job: Run, signal?: AbortSignal): Promise<Outputs>;
  /** These tasks' outputs as one tree, with `INDEX/sortie.log` for each one's log. */
  openTaskOutputs(sweep: Run, tasks: number[], signal?: AbortSignal): Promise<Outputs>;
  /** Left out where no job's files can reach another. */
  openDisks?(): Promise<Disks>;
  /** Removes what the scheduler holds of a job whose results are downloaded. */
  release?(job: Run): Promise<void>;
  /** Removes these finished jobs' data, and whatever no other job uses. */
  remove(jobs: Run[], guard?: RemovalGuard): Promise<void>;
  /** Where there is no login node: a path on the disk that the cluster's jobs share. */
  locate?(path: string, signal?: AbortSignal): Promise<Located>;
  /** The text of the `EndNote` that the machine which removed this job has left. */
  readEndNote?(job: Run, signal?: AbortSignal): Promise<string | undefined>;
  /** What the cluster shows to be using these finished jobs' folders. `live` are the ledger's unfinished jobs here. */
  folderUsers?(jobs: Run[], live: Run[], signal?: AbortSignal): Promise<FolderUser[]>;
}

/** The way into a run, for `shell`, `exec` and `forward`. */
export interface Inside {
  /** Runs a command, or with none a shell, on one node of a running job, and gives its exit code. */
  enter(job: Run, rank: number, command: string[], attachment: Attachment): Promise<number>;
  /** Gives a function that connects to a port on one node of a running job. */
  portOpener(job: Run, rank: number): Promise<(port: number) => Promise<Duplex>>;
}

/** Secrets that outlast a job. */
export interface SecretStore {
  /** Creates or replaces a lasting secret. One that sortie did not make is replaced only if `mayTakeOver`. */
  storeSecret(name: string, secrets: Secrets, signal?: AbortSignal, mayTakeOver?: boolean): Promise<void>;
  /** Where other programs may share a lasting secret: sets these keys and removes none. Gives those that have a value. */
  mergeSecret?(name: string, secrets: Secrets, defaults: Secrets, signal?: AbortSignal): Promise<string[]>;
  missingSecrets(names: string[], signal?: AbortSignal): Promise<string[]>;
}

/** What serves `check`, `validate`, `why`, `clusters` and `init`. All of it only reads. */
export interface Insight {
  check(signal?: AbortSignal): Promise<Finding[]>;
  /** The scheduler's objections to a job, as whole messages. `undefined` if it cannot judge one without queueing it. */
  objections(job: Submission, signal?: AbortSignal): Promise<string[] | undefined>;
  /** Those of these paths that the job would not find. `undefined` if there is no place to look from. */
  missingPaths(job: Submission, paths: string[], signal?: AbortSignal): Promise<string[] | undefined>;
  /** What the cluster can add about a job that is `queued` or `starting`, or that it rejected. It only reads. */
  diagnose(job: Run, signal?: AbortSignal): Promise<Diagnosis>;
  /** A right that the user lacks makes the answer smaller, and is no error. */
  capacity(signal?: AbortSignal): Promise<Capacity>;
  /** Settings that suit this site better than the defaults, by their keys in a cluster's table. */
  suggestSettings?(signal?: AbortSignal): Promise<Record<string, string>>;
}

export interface LoadTesting {
  /** A driver that sends a load test's workloads with less ado than `submit`. Without one, they go as whole jobs. */
  loadDriver?(plan: LoadPlan): Promise<LoadDriver | undefined>;
  /** Where objects record their own times: those of each workload that the cluster has anything of, by name. */
  sampleLoad?(wanted: Wanted): Promise<Map<string, SampledTimes>>;
}

/** Where jobs run in pods. */
export interface NamespaceView {
  /** Where jobs run in pods. One query, for any number of jobs. */
  listPods?(jobs: Run[], signal?: AbortSignal): Promise<ListedPod[]>;
  /** Where jobs are Kubernetes Jobs: all those of the namespace, whoever made them. */
  openJobs?(signal?: AbortSignal): AllJobs | undefined;
}

/** The machine from which a cluster's jobs are submitted. Paths are templates: `~` and `$NAME` expand there. */
export interface LoginNodeAccess {
  /** Whether it can be reached with no new login. */
  isConnected(): Promise<boolean>;
  /** Makes the folders in `create` first. */
  resolvePaths(paths: string[], create: string[], signal?: AbortSignal): Promise<ResolvedPath[]>;
  /** A relative path starts from the user's home. */
  locate(path: string, signal?: AbortSignal): Promise<Located>;
  /** Gives a job its folder and environment, but tells no scheduler. Gives the expanded root. */
  install(job: Submission, secrets: Secrets, watcher: Watcher): Promise<string>;
  /** Runs an installed job's command on this machine, and gives its exit code. */
  run(job: Run, attachment: Attachment): Promise<number>;
  /** Removes an installed job's folder. Its packs and its environment stay. */
  uninstall(job: Run): Promise<void>;
}

export interface ResolvedPath {
  /** With `~` and its variables filled in. */
  expanded: string;
  /** Absolute, and with no link in it. `null` if nothing is there. */
  real: string | null;
}

export interface ListedPod {
  /** The id of its job's record. */
  job: string;
  name: string;
  node: string | null;
  /** In Kubernetes' words, such as `Pending` or `Running`. */
  phase: string | null;
}

export interface Support {
  /** Whether a finished job's log and outputs stay on the cluster, so that they can be fetched later or in part. */
  keepsFiles: boolean;
  /** Whether each job has storage of its own, so that nothing can be uploaded ahead of one. */
  keepsNoSnapshots?: boolean;
  /** Without it, `--sync git` sends the commit's files as a snapshot. */
  checksOutGit: boolean;
  /** Whether a job's ports are this machine's own. */
  isThisMachine?: boolean;
  /** How long a finished job's files may take to become visible. */
  lagSeconds: number;
}

export type Following = Watcher & { signal: AbortSignal };

/** What a backend needs from the process around it. */
export interface Surroundings {
  /** sortie's state folder. */
  home: string;
  env: NodeJS.ProcessEnv;
  prompting: Prompting;
  /** Whether the user will not wait for the job that is being submitted. */
  isDetached?: boolean;
  onNote: (note: string) => void;
}

export interface Plan {
  /** The request, as `--dry-run` prints it. */
  text: string;
  notes: string[];
}

export interface Observation {
  status: Status;
  placement?: Placement;
  /** Why the scheduler could not be asked. */
  staleBecause?: string;
  /** With `staleBecause`: the job no longer runs, and only how it ended is not known. */
  isOver?: boolean;
  /** The job was withdrawn; or the scheduler knows nothing of it, and no request for it is known to be under way. */
  absent?: boolean;
  /** The text of `metrics.json`, for tasks that have just ended. */
  metrics?: [task: number, text: string][];
  /** What needs changing on the cluster. The rest of the observation is true whether or not that is done. */
  repair?: Repair;
}

export interface Repair {
  /** For the keeper's log, such as `cancel a duplicate`. */
  what: string;
  /** It is safe to repeat, and may give what holds afterwards. If it throws, the job is stale until a later query. */
  run(): Promise<Observation | undefined>;
}

/** `ending` means that the job is over, and only the scheduler can say how. `alive` shows that the link works. */
export type RunEvent = { log: Buffer } | { status: Status; ending: boolean } | { alive: true } | { handedOver: true };

/** A job's outputs, as they were when listed. */
export interface Outputs {
  files: OutputFile[];
  /** Why the cluster no longer has the job's outputs. */
  lost?: string;
  /** Of a sweep, the tasks that `lost` concerns. By default, all that were asked for. */
  lostTasks?: number[];
  /** The cluster's clock at the listing. */
  nowMs?: number;
  /** Why `files` may lack some. */
  gaps?: string[];
  /** Lists all that the job wrote, outputs or not, as it is now. Without it, nothing of the job may be removed. */
  written?(signal?: AbortSignal): Promise<Written>;
  /** Looks through the job's whole folder, outputs or not, where that is still there. */
  search?(globs: string[], signal?: AbortSignal): Promise<OutputFile[]>;
  /** Reads many small files at once. It leaves out any that it could not verify. The next call reuses the memory. */
  readSmall(files: OutputFile[], signal?: AbortSignal): Promise<Map<string, Buffer>>;
  /** Yields the file's bytes from `offset` to its present end, and then the SHA-256 of the whole. */
  readLarge(file: OutputFile, offset: number, signal?: AbortSignal): AsyncGenerator<FilePiece, void>;
  /** The SHA-256 of many files at once, by path. It may leave out any. */
  readDigests?(files: OutputFile[], signal?: AbortSignal): Promise<Map<string, string>>;
}

/** All that a job wrote, but for what can be made again. A file that is an output has the same path here. */
export interface Written extends Pick<Outputs, 'files' | 'readSmall' | 'readLarge' | 'readDigests'> {
  /** Why the listing is not complete. */
  gaps: string[];
  /** The SHA-256 of the log in the job's folder. It saves reading the log again. */
  logDigest?: string;
  /** Lets `Backend.remove` see whether the folder is still as it was listed. */
  seal?: string;
}

export interface FolderUser {
  /** The id of the job whose folder is in use. */
  of: string;
  /** Such as `Slurm job 12`. */
  user: string;
  isJob: boolean;
}

export interface RemovalGuard {
  /** `Written.seal`, by job id. */
  seals: Map<string, string>;
  /** Told of each job whose data stays after all. */
  onKept(id: string, why: string, error?: SortieError): void;
}

/** What was being done to a file while it was read. A `paused` writer has it open. */
export type Writer = 'none' | 'paused' | 'appending' | 'rewriting';

export type FilePiece =
  | { data: Buffer }
  | { digest: string; writer?: Writer; ageSeconds?: number }
  | { unreadable: true }
  | { missing: true };

export interface OutputFile {
  /** Relative to the job's folder, as the cluster gave it: not to be trusted. */
  path: string;
  /** In a listing of all that was written: its path in the project's copy, if it lies there. */
  writtenAs?: string;
  /** The content of a link is its target. */
  isLink: boolean;
  bytes: number;
  mode: number;
  modifiedSeconds: number;
  /** Differs whenever the content does. */
  stamp: string;
  /** Something else has written to it since the job ended. */
  changedSince?: boolean;
  /** The job listed it at its end, and the cluster does not show it now; or shows this shorter file. */
  isMissing?: boolean;
  shrunkTo?: OutputFile;
  /** Its writer may still run. */
  mayChange?: boolean;
  /** With `mayChange`: it was written to just now. */
  isFresh?: boolean;
}

/** One line of `sortie check`. */
export interface Finding {
  subject: string;
  level: 'ok' | 'warning' | 'error';
  message: string;
  hint?: string;
}

/** A submission whose outcome is not known. */
export class Unconfirmed extends SortieError {
  constructor(message: string) {
    super('unreachable', message);
  }
}

/** A refusal in words that do not rule out that the job turns up all the same. If it does, it is removed. */
export class UnclearRefusal extends SortieError {
  constructor(message: string, hint?: string) {
    super('rejected', message, hint);
  }
}

/** The cluster no longer has the job's log and outputs. */
export class FolderMissing extends SortieError {
  constructor(message: string, hint: string) {
    super('cluster', message, hint);
  }
}

/** An offset for those who follow a job and want none of its log. A shell can still reckon with it. */
export const PAST_THE_LOG = 2 ** 40;
