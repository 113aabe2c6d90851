/**
 * The key table. From a row follow the key in files (in snake case), its `SORTIE_*` variable, its flag, its field of
 * `JobRequest` with the row's comment, its JSON Schema, and when it needs trust. `resolve.ts` puts it in the spec.
 */
import { RUNS_HERE, WRITES_OUTSIDE } from '../model/guarded.ts';
import {
  anyText,
  count,
  label,
  listOf,
  localFile,
  oneOf,
  parsed,
  tableOf,
  text,
  variableName,
  yesOrNo,
} from '../text/readers.ts';
import { parseSize } from '../text/units.ts';
import { clusterPath } from './cluster-path.ts';
import { parseEnvFlags, parseSecretFiles } from './flag-values.ts';
import { type Key, key, ownKey, podKey, type Scope, type SnakeCase, snakeCase } from './key.ts';
import * as read from './key-readers.ts';
import { paramsSource, sweepSources } from './params/keys.ts';
import * as pod from './pod-readers.ts';
import { sbatchEntries } from './sbatch/entries.ts';
import { lastingSecretName, secretFile, secretKey } from './secrets.ts';
import {
  always,
  forSecrets,
  forSetup,
  ifOutside,
  ifPointsOutside,
  ifScriptOutside,
  ifSecretVolume,
  ifSteering,
  ifUnknownCluster,
  never,
} from './trust/guards.ts';

export const RESOURCE_KEYS = {
  /** Per node: `2`, `"h100:8"`, `0.5`, or `0` for none. */
  gpus: key(read.gpus, never, {
    short: 'g',
    value: '[type:]n',
    help: 'GPUs per node, such as 2 or h100:8; on Run:ai also 0.5',
  }),
  nodes: key(count, never, { value: 'n', help: 'nodes; by default the command runs once on each' }),
  cpus: key(read.cpus, never, { value: 'n', help: 'CPUs per node' }),
  /** Per node, with a unit: `"16G"`. */
  memory: key(read.memory, never, { value: 'size', help: 'memory per node, such as 16G' }),
  /** The time limit: `"90s"`, `"2d6h"` or `"4:00:00"`. */
  time: key(read.timeLimit, never, { short: 't', value: 'duration', help: 'time limit, such as 90s, 2d6h or 4:00:00' }),
  /** A name in a registry, or on Slurm the path of a `.sif` or `.sqsh` file there. */
  image: key(label, never, {
    short: 'i',
    value: 'image',
    help: 'the container image; on Slurm also a .sif file there',
  }),
  /** Slurm's partition, or Kueue's LocalQueue. */
  queue: key(label, never, { value: 'name', help: "Slurm's partition, or Kueue's LocalQueue" }),
  /** On Kubernetes: Kueue's WorkloadPriorityClass, or without a queue the pod's PriorityClass. */
  priority: key(label, never, { value: 'class', help: 'the priority class, on Kubernetes' }),
  /** On Run:ai: a share of one GPU, such as `"10G"`. */
  gpuMemory: podKey(parsed(parseSize), never, { value: 'size', help: 'a share of one GPU, on Run:ai' }),
  /** On Run:ai, in order of preference. */
  nodePools: podKey(pod.nodePools, never, {
    noVariable: true,
    value: 'a,b',
    help: 'node pools in order of preference, on Run:ai',
  }),
  preemptible: podKey(yesOrNo, never, {
    help: 'let the job be preempted, and so exceed the quota, on Run:ai',
    negation: 'keep the job within the quota and safe from preemption, on Run:ai',
  }),
  account: key(label, never, { value: 'name', help: 'the account to charge' }),
  /** Further options for sbatch, such as `"--qos=high"`. They add to the configured ones. */
  sbatch: key(sbatchEntries, never, {
    value: 'option',
    help: 'pass an option to sbatch, such as --sbatch=--qos=high (repeatable)',
  }),
};

/** In the order of the help. */
export const KEYS = {
  run: ownKey(read.command, never),
  /** A configured cluster, `local` (the default), or an ssh alias of a Slurm cluster. Several, or `all`, race. */
  on: key(read.targets, ifUnknownCluster, {
    scopes: ['defaults', 'job'],
    value: 'c[,c...]|all',
    help: 'a cluster or an ssh host that has Slurm; several race (default: local)',
  }),
  /** By default the job table's name, else the script's `--job-name`, else the project folder's name. */
  name: ownKey(label, never, { short: 'n', value: 'name', help: "the job's name (default: the folder's)" }),
  ...RESOURCE_KEYS,
  /** Start the command once for each GPU, or this many times on each node, as the ranks of one distributed run. */
  perGpu: key(yesOrNo, never, {
    help: 'start the command once for each GPU, as the ranks of one run',
    negation: 'turn off a configured per_gpu',
  }),
  tasksPerNode: key(count, never, {
    value: 'n',
    help: 'start the command this many times on each node, as the ranks of one run',
  }),
  /** For an image on Slurm: folders to mount, as `SOURCE[:TARGET[:ro]]`, and options for Apptainer or srun. */
  binds: key(listOf(read.bind), never, {
    name: 'bind',
    value: 'src[:dst[:ro]]',
    help: 'mount a folder in the image, on Slurm (repeatable)',
  }),
  containerOptions: key(listOf(text), never),
  /** How many times to run again after a failure. */
  retries: key(read.countOrZero, never, { value: 'n', help: 'run again after a failure, at most this often' }),
  /** Go on as a new attempt after the time limit or a preemption, up to `maxAttempts` (10) in all. */
  requeue: key(yesOrNo, never, {
    help: 'go on as a new attempt after the time limit or a preemption',
    negation: 'turn off a configured or an earlier requeue',
  }),
  maxAttempts: key(count, never, { value: 'n', help: 'with --requeue: attempts in all (default: 10)' }),
  /** With `requeue`: the signal that asks for a checkpoint (`USR1`), and how long before the limit it comes (`2m`). */
  warnSignal: key(read.signal, never, {
    value: 'name',
    help: 'with --requeue: the signal that asks for a checkpoint (default: USR1)',
  }),
  warnBefore: key(read.timeLimit, never, {
    value: 'duration',
    help: 'with --requeue: how long before the limit it comes (default: 2m)',
  }),
  /** Globs of the files that a later attempt or a resumed job must have. By default, all that the job wrote. */
  checkpoint: key(listOf(text), never, {
    value: 'glob',
    help: 'the files that must travel for the job to go on elsewhere (repeatable; default: all that it wrote)',
  }),
  /** Jobs that must have succeeded first; and jobs that must have ended, in any way. */
  after: ownKey(listOf(label), never, { value: 'id', help: 'start once this job has succeeded (repeatable)' }),
  afterAny: ownKey(listOf(label), never, {
    value: 'id',
    help: 'start once this job has ended, in any way (repeatable)',
  }),
  /** The job, on any cluster, whose folder becomes `SORTIE_FROM`. */
  from: ownKey(label, never, {
    noVariable: true,
    value: 'id',
    help: "set SORTIE_FROM to this job's folder, from any cluster",
  }),
  /** The job tables that run first, and hand on their folders. */
  needs: key(listOf(label), never, { scopes: ['job'] }),
  /** Globs of the files whose content decides whether a step of a pipeline runs again. */
  inputs: key(listOf(text), never, { scopes: ['job'] }),
  /** Run every step of a pipeline, and reuse none. */
  fresh: key(yesOrNo, never, { scopes: [], help: 'run every step of a pipeline, and reuse none' }),
  /** Files of parameters: TOML, YAML or JSON. */
  params: ownKey(listOf(paramsSource), ifOutside(), {
    value: 'file',
    help: 'parameters from a TOML, YAML or JSON file (repeatable)',
  }),
  /** Parameters, each as `a.b=VALUE`, or `+a.b=VALUE` for one that the job does not have. */
  set: key(listOf(anyText), never, {
    scopes: [],
    value: 'a.b=V',
    help: 'set one parameter; +a.b=V adds a new one (repeatable)',
  }),
  /** Each is `KEY=VALUES`, or a CSV or JSON Lines file of points. The job has a task for each combination. */
  sweep: ownKey(sweepSources, ifPointsOutside, {
    value: 'k=a,b|file',
    help: 'a task for each value, range step or row; several make a grid',
  }),
  /** A random search: this many points, drawn from the axes of `sweep`. `0` turns it off. */
  samples: ownKey(read.countOrZero, never, {
    value: 'n',
    help: "a random search: n points of --sweep, which may then be 'k=uniform(a,b)' or 'k=loguniform(a,b)'",
  }),
  /** With `samples`: the seed of the draws. 0 by default. */
  sampleSeed: ownKey(read.countOrZero, never, {
    value: 'n',
    help: 'with --samples: the seed of the draws (default: 0)',
  }),
  /** A sweep. The job has a task for each of its tasks, with that task's parameters, and its folder as `SORTIE_FROM`. */
  forEach: key(label, never, {
    scopes: ['job'],
    noVariable: true,
    value: 'id',
    help: 'a task for each task of this sweep, with its parameters, and its folder as SORTIE_FROM',
  }),
  /** Pass the parameters to the command as Hydra's `key=value` arguments. */
  hydra: ownKey(yesOrNo, never, { help: 'pass the parameters to the command as key=value arguments' }),
  maxParallel: key(count, never, { value: 'n', help: "how many of a sweep's tasks may run at once" }),
  /** Where a sweep's tasks unpack: `node` or `shared`. */
  taskFolder: key(oneOf('node', 'shared'), never, { value: 'node|shared', help: "where a sweep's tasks unpack" }),
  /** As `script`, with placeholders that the parameters fill. */
  template: ownKey(read.scriptFile, ifOutside(), {
    value: 'file',
    help: 'as --script, with {{a.b}} filled from the parameters',
  }),
  /** A JSON Schema that the parameters must meet. */
  paramsSchema: key(localFile, ifOutside(), { value: 'file', help: 'a JSON Schema that the parameters must meet' }),
  /** Paths that must exist on the cluster. */
  mustExist: key(listOf(clusterPath), never, {
    value: 'path',
    help: 'a path that must exist on the cluster (repeatable)',
  }),
  /** Ask before submitting: always, or above this many GPU-hours. */
  confirm: key(yesOrNo, never),
  confirmAbove: key(count, never),
  /** A command to run in the output folder once the outputs are downloaded. */
  onPull: key(read.unlessEmpty(read.command), always(RUNS_HERE, ''), {
    value: 'command',
    help: 'a shell line to run here, in the output folder, once the outputs are downloaded',
  }),
  /** Leave the Job in place once its results are downloaded. */
  keep: podKey(yesOrNo, never, { help: 'leave the Kubernetes Job in place once its results are downloaded' }),
  /** Variables that arrive byte for byte. `null` passes on the value that one has here, as a secret. */
  env: key(tableOf(variableName, read.variable), ifSteering, {
    short: 'e',
    value: 'K[=V]',
    help: 'set a variable; K alone passes yours on, as a secret (repeatable)',
    parse: parseEnvFlags,
  }),
  // Its `${NAME}` reads the user's variables, so one inside the project needs trust too.
  /** Files of `NAME=value` lines, whose values are handled as secrets. They add to the configured ones. */
  envFile: key(listOf(localFile), forSecrets, {
    value: 'file',
    help: 'set variables from a file, as secrets (repeatable)',
  }),
  secret: key(listOf(secretKey), forSecrets, {
    value: 'K',
    help: 'pass a variable of your environment or .env, as a secret (repeatable)',
  }),
  /** Names of variables whose values come from the environment, an env file or the project's `.env`. */
  secrets: key(listOf(secretKey), forSecrets),
  /** Variables whose values are the contents of files. */
  secretFiles: key(tableOf(variableName, secretFile), forSecrets, {
    name: 'secret-file',
    value: 'K=PATH',
    help: "a file's content as a secret; K=base64:PATH encodes it (repeatable)",
    parse: parseSecretFiles,
  }),
  /** Lasting secrets, as `syncSecret` stores them, whose keys become variables. */
  secretsFrom: key(listOf(parsed(lastingSecretName)), forSecrets, {
    value: 'name',
    help: 'set variables from a secret that `secret sync` stored (repeatable)',
  }),
  /** Variables in which a leading `~`, and `$NAME`, are expanded on the cluster. */
  paths: key(tableOf(variableName, text), ifSteering),
  /** Links to make in the job's folder: name to target, which is expanded like `paths`. */
  links: key(tableOf(read.linkName, clusterPath), never),
  /** Shell text that runs in the job before the command, such as `module load cuda`. */
  setup: key(read.unlessEmpty(text), forSetup),
  /** A command that builds one lasting environment for each content of `files` (by default, Python's lockfiles). */
  prepare: key(read.unlessEmpty(read.prepare), forSetup),
  /** Hold the resources until the time limit, with no command needed. */
  interactive: ownKey(yesOrNo, never, { help: 'hold the resources until the time limit, and open a shell' }),
  /** The ports that `forward` carries by default: `LOCAL:REMOTE`, or one number for both. */
  port: key(read.ports, never, { value: '[local:]remote', help: 'carry a port of the job to localhost (repeatable)' }),
  /** An existing `#SBATCH` script. */
  script: ownKey(read.script, ifScriptOutside, {
    value: 'file',
    help: 'run an #SBATCH script, with the words after -- as its arguments',
  }),
  /** How the code gets there: `snapshot` (the default), `git` or `none`. */
  sync: key(oneOf('snapshot', 'git', 'none'), never, {
    value: 'snapshot|git|none',
    help: 'how the code gets there (default: snapshot)',
  }),
  /** A folder on the cluster to run in, with nothing uploaded. */
  workdir: key(clusterPath, never, { value: 'folder', help: 'run in this folder of the cluster, and upload nothing' }),
  /** Globs of the files to download, from where the command starts. By default, all that the job wrote. */
  outputs: key(listOf(text), never, {
    value: 'glob',
    help: 'download these files, not all new and changed ones (repeatable)',
  }),
  /** Where the results go, in place of `sortie-runs/ID`. */
  outputDir: key(localFile, ifOutside(WRITES_OUTSIDE), {
    scopes: ['job'],
    value: 'folder',
    help: 'bring the results to this folder (default: sortie-runs/ID)',
  }),
  /** Upload the files that git ignores too. */
  uploadIgnored: key(yesOrNo, always('sends the files that git ignores', false), {
    help: 'upload the files that git ignores too',
  }),
  /** The job's name for its scheduler. By default, its id. */
  nativeName: ownKey(label, never, {
    value: 'name',
    help: "the job's name for its scheduler (default: its id)",
  }),
  /** Refuse to run if tracked files have changed. */
  requireClean: key(yesOrNo, never, { help: 'refuse to run if tracked files have changed' }),
  /** How long an entrant of a race that has started waits for a decision. 60 seconds by default. */
  gateTime: key(read.timeLimit, never, {
    value: 'duration',
    help: 'how long a started entrant of a race waits for a decision (default: 60s)',
  }),
  /** Submitting the same key again, in the same project, yields the first job. */
  key: ownKey(text, never, { value: 'key', help: 'submit once: the same key again yields the first job' }),
  /** The largest folder to upload: a size, or a number of bytes. 1 GiB by default. */
  maxUpload: key(read.sizeLimit, never),
  /** The most files to upload. 200,000 by default. */
  maxUploadFiles: key(count, never),
  /** Outputs past this total stay on the cluster until `pull`. 1 GiB by default. */
  maxPull: key(read.sizeLimit, never),
  nodeSelector: podKey(pod.textTable, never),
  tolerations: podKey(listOf(pod.toleration), never),
  /** By mount path: a claim's name, or a table such as `{ size: "100G" }` or `{ claim: "data", read_only: true }`. */
  volumes: podKey(tableOf(pod.mountPath, pod.volume), ifSecretVolume),
  shm: podKey(pod.sharedMemory, never),
  hostIpc: podKey(yesOrNo, never),
  uid: podKey(pod.identity, never),
  gid: podKey(pod.identity, never),
  fsGroup: podKey(pod.identity, never),
  labels: podKey(pod.textTable, never),
  annotations: podKey(pod.textTable, never),
  resources: podKey(pod.amounts, never),
  /** Variables from Secrets: for each key, the Secret that has it. */
  secretEnv: podKey(tableOf(variableName, label), forSecrets),
  /** `false` asks for the memory, and lets the job use more. */
  limitMemory: podKey(yesOrNo, never),
  pullPolicy: podKey(pod.pullPolicy, never),
  pullSecrets: podKey(listOf(label), never),
  serviceAccount: podKey(label, always('gives the job rights on the cluster')),
  privilegeEscalation: podKey(yesOrNo, never),
  /** On Run:ai: ports to open on the cluster's nodes, as `PORT` or `EXTERNAL:PORT`. */
  expose: podKey(read.ports, always("opens the job's ports to the cluster's network")),
  /** On Run:ai: ports that get a Service inside the cluster, in the same form. */
  servicePorts: podKey(read.ports, always("gives the job's ports an address in the cluster")),
  /** Run the image's entrypoint first. */
  entrypoint: podKey(yesOrNo, never),
  /** Merged into the Job's manifest. */
  patch: podKey(pod.jsonTable, always('changes any part of the manifest'), { noVariable: true }),
};

// These stand in no file. The parameters read `set` themselves, and a pipeline reads `fresh`.
type JobKeys = { [Field in Exclude<keyof typeof KEYS, 'set' | 'fresh'> as SnakeCase<Field>]: (typeof KEYS)[Field] };
export type JobKeyName = keyof JobKeys;
export type JobValue<Name extends JobKeyName> = ReturnType<JobKeys[Name]['read']>;

const ROWS = Object.entries<Key>(KEYS)
  .filter(([, { scopes }]) => scopes?.length !== 0)
  .map(([field, row]) => [snakeCase(field) as JobKeyName, row] as const);

/** The rows, by their names in a file. */
export const JOB_KEYS = Object.fromEntries(ROWS) as JobKeys;

export const SCALAR_JOB_KEYS = ROWS.filter(([, row]) => !row.read.isPlural && !row.noVariable).map(([name]) => name);

export function isJobKey(name: string): name is JobKeyName {
  return Object.hasOwn(JOB_KEYS, name);
}

export function jobKeysIn(scope: Scope): JobKeyName[] {
  return ROWS.filter(([, row]) => row.scopes?.includes(scope) ?? true).map(([name]) => name);
}
