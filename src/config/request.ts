import { Input } from '../text/input.ts';
import { variableName } from '../text/readers.ts';
import { SCALAR_JOB_KEYS } from './job-keys.ts';
import { type Layer, readLayer } from './layers.ts';
import type { Config } from './load.ts';

/** What to run. Each field beats the configuration; `undefined` means "not given". Paths start from `cwd`. */
export interface JobRequest extends PodRequest {
  /** The name of a `[jobs.NAME]` table to start from. */
  job?: string;
  /** An argv, which meets no shell, or a shell line. With a script, the argv is its arguments. */
  command?: string[] | string;
  /** An existing `#SBATCH` script. */
  script?: string;
  /** A configured cluster, `local` (the default), or an ssh alias of a Slurm cluster. Several, or `all`, race. */
  on?: string | string[];
  /** How long an entrant of a race that has started waits for a decision. 60 seconds by default. */
  gateTime?: string;
  /** By default the job table's name, else the script's `--job-name`, else the project folder's name. */
  name?: string;
  /** The job's name for its scheduler. By default, its id. */
  nativeName?: string;
  /** Submitting the same key again, in the same project, yields the first job. */
  key?: string;
  /** Per node: `2`, `"h100:8"`, `0.5`, or `0` for none. */
  gpus?: string | number;
  nodes?: string | number;
  /** Start the command once for each GPU, or this many times on each node, as the ranks of one distributed run. */
  perGpu?: boolean;
  tasksPerNode?: string | number;
  cpus?: string | number;
  /** Per node, with a unit: `"16G"`. */
  memory?: string;
  /** The time limit: `"90s"`, `"2d6h"` or `"4:00:00"`. */
  time?: string;
  /** Slurm's partition, or Kueue's LocalQueue. */
  queue?: string;
  account?: string;
  /** A name in a registry, or on Slurm the path of a `.sif` or `.sqsh` file there. */
  image?: string;
  /** For an image on Slurm: folders to mount, as `SOURCE[:TARGET[:ro]]`, and options for Apptainer or srun. */
  binds?: string[];
  containerOptions?: string[];
  /** Hold the resources until the time limit, with no command needed. */
  interactive?: boolean;
  /** The ports that `forward` carries by default: `LOCAL:REMOTE`, or one number for both. */
  port?: (string | number)[];
  /** Names of variables whose values come from the environment, an env file or the project's `.env`. */
  secrets?: string[];
  /** Variables whose values are the contents of files. */
  secretFiles?: Record<string, string | { file: string; base64?: boolean }>;
  /** Lasting secrets, as `syncSecret` stores them, whose keys become variables. */
  secretsFrom?: string[];
  /** On Kubernetes: Kueue's WorkloadPriorityClass, or without a queue the pod's PriorityClass. */
  priority?: string;
  /** How many times to run again after a failure. */
  retries?: string | number;
  /** Go on as a new attempt after the time limit or a preemption, up to `maxAttempts` (10) in all. */
  requeue?: boolean;
  maxAttempts?: string | number;
  /** With `requeue`: the signal that asks for a checkpoint (`USR1`), and how long before the limit it comes (`2m`). */
  warnSignal?: string;
  warnBefore?: string;
  /** Jobs that must have succeeded first; and jobs that must have ended, in any way. */
  after?: string[];
  afterAny?: string[];
  /** The job whose folder on the cluster becomes `SORTIE_FROM`. */
  from?: string;
  /** Files of parameters: TOML, YAML or JSON. */
  params?: string[];
  /** Parameters, each as `a.b=VALUE`, or `+a.b=VALUE` for one that the job does not have. */
  set?: string[];
  /** Each is `KEY=VALUES`, or a CSV or JSON Lines file of points. The job has a task for each combination. */
  sweep?: string[];
  /** Pass the parameters to the command as Hydra's `key=value` arguments. */
  hydra?: boolean;
  maxParallel?: string | number;
  /** Where a sweep's tasks unpack: `node` or `shared`. */
  taskFolder?: string;
  /** As `script`, with placeholders that the parameters fill. */
  template?: string;
  /** A JSON Schema that the parameters must meet. */
  paramsSchema?: string;
  /** Paths that must exist on the cluster. */
  mustExist?: string[];
  /** Ask before submitting: always, or above this many GPU-hours. */
  confirm?: boolean;
  confirmAbove?: string | number;
  /** A command to run in the output folder once the outputs are home. */
  onPull?: string[] | string;
  /** Further options for sbatch, such as `"--qos=high"`. They add to the configured ones. */
  sbatch?: string[];
  /** Variables that arrive byte for byte. `null` passes on the value that one has here, as a secret. */
  env?: Record<string, string | null>;
  /** Files of `NAME=value` lines, whose values are handled as secrets. They add to the configured ones. */
  envFile?: string[];
  /** Variables in which a leading `~`, and `$NAME`, are expanded on the cluster. */
  paths?: Record<string, string>;
  /** Links to make in the job's folder: name to target, which is expanded like `paths`. */
  links?: Record<string, string>;
  /** Shell text that runs in the job before the command, such as `module load cuda`. */
  setup?: string;
  /** A command that builds one lasting environment for each content of `files` (by default, Python's lockfiles). */
  prepare?: string | { run: string; files?: string[] };
  /** How the code gets there: `snapshot` (the default), `git` or `none`. */
  sync?: string;
  /** A folder on the cluster to run in, with nothing uploaded. */
  workdir?: string;
  /** Globs of the files to bring home, from where the command starts. By default, all that the job wrote. */
  outputs?: string[];
  /** Where the results go, in place of `sortie-runs/ID`. */
  outputDir?: string;
  /** Upload the files that git ignores too. */
  uploadIgnored?: boolean;
  /** Refuse to run if tracked files have changed. */
  requireClean?: boolean;
  /** The largest folder to upload: a size, or a number of bytes. 1 GiB by default. */
  maxUpload?: string | number;
  /** The most files to upload. 200,000 by default. */
  maxUploadFiles?: string | number;
  /** Outputs past this total stay on the cluster until `pull`. 1 GiB by default. */
  maxPull?: string | number;
}

/** The pod's settings, as the job keys of the same names. A request with one is refused unless it may run as a pod. */
export interface PodRequest {
  nodeSelector?: Record<string, string>;
  tolerations?: (string | Record<string, unknown>)[];
  /** By mount path: a claim's name, or a table such as `{ size: "100G" }` or `{ claim: "data", read_only: true }`. */
  volumes?: Record<string, string | Record<string, string | boolean>>;
  shm?: string | boolean;
  hostIpc?: boolean;
  uid?: number;
  gid?: number;
  fsGroup?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  resources?: Record<string, string | number>;
  /** Variables from Secrets: for each key, the Secret that has it. */
  secretEnv?: Record<string, string>;
  /** `false` asks for the memory, and lets the job use more. */
  limitMemory?: boolean;
  pullPolicy?: string;
  pullSecrets?: string[];
  serviceAccount?: string;
  privilegeEscalation?: boolean;
  /** On Run:ai: a share of one GPU, such as `"10G"`. */
  gpuMemory?: string;
  /** On Run:ai, in order of preference. */
  nodePools?: string[] | string;
  preemptible?: boolean;
  /** On Run:ai: ports to open on the cluster's nodes, as `PORT` or `EXTERNAL:PORT`. */
  expose?: (string | number)[];
  /** On Run:ai: ports that get a Service inside the cluster, in the same form. */
  servicePorts?: (string | number)[];
  /** Run the image's entrypoint first. */
  entrypoint?: boolean;
  /** Leave the Job in place once its results are home. */
  keep?: boolean;
  /** Merged into the Job's manifest. */
  patch?: Record<string, unknown>;
}

const CREDENTIAL_NAME = /(^|_)(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?)(_|$)/i;

/** Turns the words of `-e K=V` and `-e K` into `JobRequest.env`. */
export function parseEnvFlags(words: string[], env: NodeJS.ProcessEnv): Record<string, string | null> {
  const flag = new Input(words, { folder: '', env, describe: () => '--env' });
  return Object.fromEntries(words.map((word) => flag.blame(() => parseEnvFlag(word, env))));
}

function parseEnvFlag(word: string, env: NodeJS.ProcessEnv): [string, string | null] {
  const [name = '', value] = word.split(/=(.*)/s);
  // `-e HF_TOKEN=$HF_TOKEN` is another way to write `-e HF_TOKEN`.
  const isPassedOn = value === undefined || (CREDENTIAL_NAME.test(name) && value === env[name]);
  return [variableName(name), isPassedOn ? null : value];
}

export function layerFromRequest(
  { cwd, env }: Config,
  { job: _job, set: _set, command, ...options }: JobRequest,
): Layer {
  const values = Object.entries(options).map(([field, value]) => [snakeCase(field), value]);
  // A command line with nothing after `--` gives an empty list.
  if (!(Array.isArray(command) && command.length === 0) && command !== undefined) values.push(['run', command]);
  const describe = ([key = '', ...inner]: string[]) =>
    key === 'run' ? 'The command' : [key === 'binds' ? '--bind' : `--${key.replaceAll('_', '-')}`, ...inner].join(' ');
  return readLayer(new Input(Object.fromEntries(values), { folder: cwd, env, describe }).entries(), 'job');
}

/** Only the variables of job keys are looked at, so those that sortie sets inside a job do no harm. */
export function layerFromVariables({ cwd, env }: Config): Layer {
  const describe = ([key = '']: string[]) => `SORTIE_${key.toUpperCase()}`;
  const values = SCALAR_JOB_KEYS.map((key) => [key, env[describe([key])] || undefined]);
  return readLayer(new Input(Object.fromEntries(values), { folder: cwd, env, describe }).entries(), 'job');
}

function snakeCase(field: string): string {
  return field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}
