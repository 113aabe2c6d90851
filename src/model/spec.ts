import type { LeftBehind } from './left-behind.ts';
import type { Origin } from './origin.ts';
import type { Parameters } from './params.ts';
import type { PodSettings } from './pod-settings.ts';
import type { PortPair } from './ports.ts';
import type { Sweep } from './sweep.ts';

/** A job, fully resolved for one cluster. It is stored in the ledger, so it holds no secret value. */
export interface JobSpec {
  name: string;
  /** What the scheduler calls the job, if not by its id. */
  nativeName?: string;
  command: Command;
  /** Where the command starts, relative to the project, with `/` between parts. Empty at the project's root. */
  subfolder: string;
  gpus?: Gpus;
  nodes?: number;
  /** A rank for each GPU, or this many on each node. */
  perGpu?: boolean;
  tasksPerNode?: number;
  /** Whether the command calls srun or mpirun itself, and so runs once, as a batch script does. */
  startsSteps?: boolean;
  cpus?: number;
  memoryBytes?: number;
  timeSeconds?: number;
  queue?: string;
  account?: string;
  image?: string;
  /** For an image on Slurm: `SOURCE[:TARGET[:OPTIONS]]`, expanded like `paths`, and further options for its runtime. */
  binds?: string[];
  containerOptions?: string[];
  /** Whether the job is there to be entered. */
  interactive?: boolean;
  ports?: PortPair[];
  /** The lasting secrets on the cluster whose keys become variables. */
  secretsFrom?: string[];
  /** The name of a priority class. */
  priority?: string;
  /** How many times the job runs again after a failure. */
  retries?: number;
  requeue?: Requeue;
  /** Jobs that must have ended first, by the words that the user gave. Unless `isAnyEnd`, they must have succeeded. */
  after?: { job: string; isAnyEnd: boolean }[];
  /** The job whose folder is `SORTIE_FROM`, by the word that the user gave. */
  from?: string;
  /** The sweep whose points it has. Each task's `SORTIE_FROM` is the folder of that sweep's task with its index. */
  forEach?: string;
  /** The job whose files it starts with. */
  resumes?: string;
  /** The project's files that `--current-code` has changed on the way, and when. They get that time, so that `make` rebuilds. */
  edits?: { seconds: number; paths: string[] }[];
  /** For a step of a pipeline: the id of each job that it needs, by the name of that job's table. */
  needs?: Record<string, string>;
  /** Globs, relative to the job's folder, of the files that a later attempt or job must have. By default, all that it wrote. */
  checkpoint?: string[];
  params?: Parameters;
  sweep?: Sweep;
  checks?: Checks;
  /** Runs on this machine, in the output folder, once a finished job's outputs are downloaded. */
  onPull?: Exclude<Command, BatchScript>;
  /** How long an entrant of a race that has started waits for a decision. */
  gateSeconds?: number;
  pod?: PodSettings;
  /** Further arguments for sbatch, one word each. They come last, so they win. */
  sbatch: string[];
  /** Variables that are never expanded. */
  env: Record<string, string>;
  /** Variables in which `~` and `$NAME` are expanded on the cluster. */
  paths: Record<string, string>;
  /** Links to make in the job's folder: relative name to target, which is expanded like `paths`. */
  links: Record<string, string>;
  /** Absolute paths of the env files. They are never uploaded. */
  envFiles: string[];
  /** Names of the variables whose values are secret. */
  secretNames: string[];
  /** Where their values came from, so that the job can be sent again. */
  secretSources?: Record<string, SecretSource>;
  /** A salted digest of each secret that `-e NAME` passed on, as it may be a setting such as a seed. */
  passedVariables?: Record<string, string>;
  /** In a project with pipelines: a salted digest of every secret, so that a step is not reused after one has changed. */
  secretDigests?: Record<string, string>;
  /** With `prepare`: the variables that only the request sets, and no file. */
  typedNames?: string[];
  /** Shell text that runs in the job, before the command and in its shell. */
  setup?: string;
  prepare?: Prepare;
  sync: SyncMode;
  /** The folder on the cluster, under `sync = "none"` only. Expanded like `paths`. */
  workdir?: string;
  /** Globs, relative to the job's folder. If none adds, the outputs are the files that the job created or changed. */
  outputs: string[];
  /** The absolute path of the folder that the results come home to, if not `sortie-runs/ID`. */
  outputDir?: string;
  /** Whether the snapshot has the files that git ignores too. */
  uploadIgnored?: boolean;
  wholeFolder?: WholeFolder;
  autoPull?: AutoPull;
  requireClean: boolean;
  key?: string;
  limits: Limits;
  origin?: Origin;
}

/** The snapshot is the folder as a plain copy would have it. Only credentials and what `.sortieignore` lists stay home. */
export interface WholeFolder {
  /** Absolute paths that stay home too. */
  except: string[];
}

/** A keeper fetches the log and all that the job wrote as it ends, on any cluster and whatever the size. */
export interface AutoPull {
  /** The log's name among the results. It appears after them, so a script can wait for it. */
  logName: string;
}

/** The job goes on after its time limit, or a preemption, as a new attempt. */
export interface Requeue {
  mostAttempts: number;
  /** Without `SIG`, such as `USR1`. */
  warnSignal: string;
  /** How long before the time limit. At most half of the limit is used. */
  warnSeconds: number;
}

/** What must hold before the job is queued. */
export interface Checks {
  /** The absolute path of a JSON Schema for the parameters. */
  schemaFile?: string;
  /** Paths on the cluster, expanded like `paths`. */
  mustExist?: string[];
  confirm?: boolean;
  confirmAboveGpuHours?: number;
}

export type SyncMode = 'snapshot' | 'git' | 'none';

export type Command = { kind: 'argv'; argv: string[] } | { kind: 'shell'; line: string } | BatchScript;

/** An existing `#SBATCH` script. */
export interface BatchScript {
  kind: 'script';
  /** As the user named it, for messages. */
  file: string;
  /** The script, without a byte order mark and with LF line ends. */
  text: string;
  /** Whether the parameters fill its text. What comes from its directives is filled already. */
  isTemplate?: boolean;
  /** The program of its `#!` line, and that line's one optional argument. */
  interpreter: string[];
  args: string[];
  /** The directives that still hold, one word each (`--mem=4G`), except those that became fields of the spec. */
  directives: string[];
  /** In a heterogeneous job, the directives of each component after the first. */
  components?: string[][];
  /** Its place in the project. */
  path?: string;
  /** What Slurm calls it, unless the job has a `nativeName`. */
  jobName?: string;
  /** The values that only its directives asked for. sbatch's variables beat these, and lose to all others. */
  declared?: Pick<JobSpec, 'queue' | 'account' | 'timeSeconds'> & { jobName?: string };
  /** Where it starts: absolute, or relative to the job's `subfolder`. */
  chdir?: string;
  /** Shell text that runs before it, after `setup`. */
  prolog?: string;
  /** Its `--input`, `--output` and `--error` patterns. */
  input?: string;
  output?: string;
  error?: string;
  openMode?: 'append' | 'truncate';
}

export interface Gpus {
  /** In lower case. */
  type?: string;
  /** Per node, and above zero. It may be a fraction. */
  count: number;
}

/** A command that builds one lasting environment for each content of `files`. */
export interface Prepare {
  run: string;
  /** Relative to the project. */
  files: string[];
}

export interface Limits {
  uploadBytes: number;
  uploadFiles: number;
  /** Outputs past this total stay on the cluster until `pull`. */
  pullBytes: number;
}

/** `lookUp` is the environment, else the env file, else the project's `.env`. `passedOn` is the environment alone. */
export type SecretSource = {
  envFile?: string;
  lookUp?: boolean;
  passedOn?: boolean;
  file?: { path: string; base64: boolean };
};

/** Secret variables, by name. They travel beside a spec, never in it. */
export type Secrets = Record<string, string>;

/** A frozen folder: packs that are applied in order. */
export interface Snapshot {
  packs: Pack[];
  /** The size of the unpacked folder. */
  files: number;
  bytes: number;
  /** Whether it differs from the last commit, leaving aside what git ignores. */
  isEdited?: boolean;
  /** The first few of the paths that stayed home. */
  leftBehind?: LeftBehind[];
}

export interface Pack {
  /** `SHA256.tgz` or `SHA256.tar` (files to add), or `SHA256.del` (paths to remove, each ended by a NUL). */
  name: string;
  bytes: number;
}
