import type { Duplex } from 'node:stream';
import type { Capacity } from '../job/capacity.ts';
import type { Cluster } from '../job/cluster.ts';
import type { Diagnosis } from '../job/diagnosis.ts';
import { SortieError } from '../job/errors.ts';
import type { LoadPlan } from '../job/load-plan.ts';
import type { Watcher } from '../job/progress.ts';
import type { JobRecord, Placement, Submission } from '../job/record.ts';
import type { JobSpec, Secrets, Snapshot } from '../job/spec.ts';
import type { SampledTimes } from '../job/stages.ts';
import type { Status } from '../job/status.ts';
import type { Attachment } from '../transport/attach.ts';
import type { Prompting } from '../transport/ssh/master.ts';
import type { AllJobs } from './all-jobs.ts';
import type { Gates } from './gates.ts';
import type { LoadDriver } from './load/driver.ts';
import type { Wanted } from './load/sampling.ts';

/** One cluster, as the engine sees it. A method that cannot reach the cluster throws; it never guesses. */
export interface Backend {
  readonly capabilities: Capabilities;
  readonly gates: Gates;
  /**
   * The cluster's settings with all that they leave to the site filled in, as a job's record should keep them.
   * `plan` goes by what it found. Without `spec` it only reads: a dry run gives none, and a real submission does.
   */
  survey?(signal?: AbortSignal, spec?: JobSpec): Promise<Cluster>;
  /** Builds the exact request, and refuses what this cluster cannot run. It does no I/O. */
  plan(job: Submission): Plan;
  /** The scheduler's objections to a job, which is not queued. `undefined` if it cannot be asked in this way. */
  rehearse(job: Submission, signal?: AbortSignal): Promise<string[] | undefined>;
  /** Those of these paths that the job would not find. `undefined` if there is no place to look from. */
  missingPaths(job: Submission, paths: string[], signal?: AbortSignal): Promise<string[] | undefined>;
  /** Logs in if need be, so that a cluster that is out of reach fails before anything is recorded. */
  connect(signal?: AbortSignal): Promise<void>;
  /** After `connect`: gets ready for a request that is about to come, unless `signal` calls it off. */
  openAhead?(signal: AbortSignal): Promise<void>;
  /** Ends a connection that outlives this process, and says whether there was one. */
  disconnect(): Promise<boolean>;
  /**
   * Sends the job. It throws `Unconfirmed` if the job may have been accepted; after any other error it was not.
   * Sending one job twice is safe: its command still runs once.
   */
  submit(job: Submission, secrets: Secrets, watcher: Watcher): Promise<Placement>;
  /** For a job that is sent later: keeps what it names on the cluster as that is now. */
  hold?(job: Submission, watcher: Watcher): Promise<void>;
  /** Offers the scheduler the tasks of a sweep that it has not taken yet. */
  sendRest?(sweep: JobRecord, signal?: AbortSignal): Promise<Placement>;
  /** The scheduler's ids for an unfinished job, if it can itself make a job of this cluster wait for them. */
  dependableIds?(earlier: JobRecord): string[] | undefined;
  /** Whether a job inherits the environment of the process that submits it. */
  passesEnvironment?(): Promise<boolean>;
  /** Why this accepted job cannot start until `watch` has yielded `handedOver`. */
  stillNeedsClient?(job: JobRecord): string | undefined;
  /** Asks the scheduler once about all these jobs. The answers are in the same order. */
  observe(jobs: JobRecord[], signal?: AbortSignal): Promise<Observation[]>;
  /** Makes sure that an unconfirmed job never runs. If it is too late for that, gives the job's placement. */
  withdraw(job: Submission): Promise<Placement | undefined>;
  /** Asks the scheduler to stop these jobs, or tasks. `observe` tells when they have. */
  cancel(jobs: JobRecord[]): Promise<void>;
  /** The log from a byte offset, and changes of state, without asking the scheduler. It ends only by throwing. */
  watch(job: JobRecord, offset: number, watcher: Following): AsyncGenerator<JobEvent, void>;
  /** The log from a byte offset to its present end. */
  readLog(job: JobRecord, offset: number, signal?: AbortSignal): AsyncGenerator<Buffer, void>;
  openOutputs(job: JobRecord, signal?: AbortSignal): Promise<Outputs>;
  /** These tasks' outputs as one tree, with `INDEX/sortie.log` for each one's log. */
  openTaskOutputs(sweep: JobRecord, tasks: number[], signal?: AbortSignal): Promise<Outputs>;
  /** Removes what the scheduler holds of a job whose results are home. */
  release?(job: JobRecord): Promise<void>;
  /** Removes these finished jobs' data, and whatever no other job uses. */
  remove(jobs: JobRecord[], guard?: RemovalGuard): Promise<void>;
  /** What the cluster shows to be using these finished jobs' folders. `live` are the ledger's unfinished jobs here. */
  folderUsers?(jobs: JobRecord[], live: JobRecord[], signal?: AbortSignal): Promise<FolderUser[]>;
  /** Uploads a snapshot ahead of time, and gives the number of bytes sent. */
  upload(snapshot: Snapshot, watcher: Watcher): Promise<number>;
  /** Runs a command, or with none a shell, on one node of a running job, and gives its exit code. */
  enter(job: JobRecord, rank: number, command: string[], attachment: Attachment): Promise<number>;
  /** Gives a function that connects to a port on one node of a running job. */
  portOpener(job: JobRecord, rank: number): Promise<(port: number) => Promise<Duplex>>;
  /** For a job that is not sent yet, where no two jobs may have one native name. */
  isNameInUse?(job: Submission, signal?: AbortSignal): Promise<boolean>;
  /** Creates or replaces a lasting secret. One that sortie did not make is replaced only if `mayTakeOver`. */
  storeSecret(name: string, secrets: Secrets, signal?: AbortSignal, mayTakeOver?: boolean): Promise<void>;
  /** Where other programs may share a lasting secret: sets these keys and removes none. Gives those that have a value. */
  mergeSecret?(name: string, secrets: Secrets, defaults: Secrets, signal?: AbortSignal): Promise<string[]>;
  missingSecrets(names: string[], signal?: AbortSignal): Promise<string[]>;
  /** A driver that sends a load test's workloads with less ado than `submit`. Without one, they go as whole jobs. */
  loadDriver?(plan: LoadPlan): Promise<LoadDriver | undefined>;
  /** Where objects record their own times: those of each workload that the cluster has anything of, by name. */
  sampleLoad?(wanted: Wanted): Promise<Map<string, SampledTimes>>;
  /** Where jobs run in pods. One query, for any number of jobs. */
  listPods?(jobs: JobRecord[], signal?: AbortSignal): Promise<ListedPod[]>;
  /** Where jobs are Kubernetes Jobs: all those of the namespace, whoever made them. */
  openJobs?(signal?: AbortSignal): AllJobs | undefined;
  check(signal?: AbortSignal): Promise<Finding[]>;
  /** What the cluster can add about a job that is `queued` or `starting`, or that it rejected. It only reads. */
  diagnose(job: JobRecord, signal?: AbortSignal): Promise<Diagnosis>;
  /** A right that the user lacks makes the answer smaller, and is no error. */
  capacity(signal?: AbortSignal): Promise<Capacity>;
  /** Settings that suit this site better than the defaults, by their keys in a cluster's table. */
  suggestSettings?(signal?: AbortSignal): Promise<Record<string, string>>;
  /** Left out where the cluster has no machine to work on between jobs. */
  openLoginNode?(): Promise<LoginNodeAccess>;
  /** How long a finished job's files may take to become visible. */
  readonly lagSeconds: number;
}

/** The machine from which a cluster's jobs are submitted. Paths are templates: `~` and `$NAME` expand there. */
export interface LoginNodeAccess {
  /** Whether it can be reached with no new login. */
  isConnected(): Promise<boolean>;
  /** Makes the folders in `create` first. */
  resolvePaths(paths: string[], create: string[], signal?: AbortSignal): Promise<ResolvedPath[]>;
  /** Its files, without those under an `exclude`d name. A link counts as what it leads to. */
  openFolder(path: string, exclude: string[], signal?: AbortSignal): Promise<Folder>;
  /** Gives a job its folder and environment, but tells no scheduler. Gives the expanded root. */
  install(job: Submission, secrets: Secrets, watcher: Watcher): Promise<string>;
  /** Runs an installed job's command on this machine, and gives its exit code. */
  run(job: JobRecord, attachment: Attachment): Promise<number>;
  /** Removes an installed job's folder. Its packs and its environment stay. */
  uninstall(job: JobRecord): Promise<void>;
}

export interface ResolvedPath {
  /** With `~` and its variables filled in. */
  expanded: string;
  /** Absolute, and with no link in it. `null` if nothing is there. */
  real: string | null;
}

export interface Folder extends Pick<Outputs, 'files' | 'readSmall' | 'readLarge' | 'readDigests'> {
  exists: boolean;
  /** Why some of it could not be listed. */
  complaints: string[];
  /**
   * Copies files from a folder on this machine. Each shows there only once it is whole and verified.
   * Gives the new names of the files that were in the way and needed a backup.
   */
  write(
    from: string,
    files: OutputFile[],
    needsBackup: (file: OutputFile) => boolean,
    watcher: Watcher,
  ): Promise<Map<string, string>>;
}

export interface ListedPod {
  /** The id of its job's record. */
  job: string;
  name: string;
  node: string | null;
  /** In Kubernetes' words, such as `Pending` or `Running`. */
  phase: string | null;
}

export interface Capabilities {
  /** Whether a finished job's log and outputs stay on the cluster, so that they can be fetched later or in part. */
  keepsFiles: boolean;
  /** Whether each job has storage of its own, so that nothing can be uploaded ahead of one. */
  keepsNoSnapshots?: boolean;
  /** Without it, `--sync git` sends the commit's files as a snapshot. */
  checksOutGit: boolean;
  /** Whether a job's ports are this machine's own. */
  isThisMachine?: boolean;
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
}

/** `ending` means that the job is over, and only the scheduler can say how. `alive` shows that the link works. */
export type JobEvent = { log: Buffer } | { status: Status; ending: boolean } | { alive: true } | { handedOver: true };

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
