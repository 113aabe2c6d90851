import { availableParallelism, totalmem } from 'node:os';
import { usageError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import { isSpread } from '../model/ranks.ts';
import type { JobSpec } from '../model/spec.ts';
import { countOf, formatBytes } from '../text/format.ts';
import type { Config } from './config.ts';
import type { JobKeyName } from './job-keys.ts';
import { type Layer, latest } from './layers.ts';
import type { Place } from './on.ts';
import { isArrayOption } from './params/array.ts';
import { POD_KEYS } from './pod-keys.ts';
import { type JobRequest, layerFromRequest } from './request.ts';
import { parseOptions } from './sbatch/options.ts';
import { resourceOf } from './sbatch/precedence.ts';

type Type = Cluster['type'];

const TYPE_NAMES: Record<Type, string> = {
  local: 'this machine',
  ssh: 'a machine with no scheduler',
  slurm: 'Slurm',
  kubernetes: 'Kubernetes',
  runai: 'Run:ai',
};
const PODS: Type[] = ['kubernetes', 'runai'];
const SCHEDULERS: Type[] = ['slurm', ...PODS];

/** The types of cluster that honour each job key. All of them honour a key that is not here. */
const HONOURED_BY: Partial<Record<JobKeyName, Type[]>> = {
  ...Object.fromEntries(Object.keys(POD_KEYS).map((key) => [key, PODS])),
  queue: SCHEDULERS,
  image: SCHEDULERS,
  priority: PODS,
  account: ['slurm'],
  sbatch: ['slurm'],
  binds: ['slurm'],
  container_options: ['slurm'],
  gpu_memory: ['runai'],
  node_pools: ['runai'],
  preemptible: ['runai'],
  expose: ['runai'],
  service_ports: ['runai'],
};

/** For these, `false` asks for something. For any other key it asks for nothing. */
const ASKED_BY_FALSE = ['preemptible', 'limit_memory', 'privilege_escalation'];

/** All that a command on a login node honours, as no scheduler is involved. */
const LOGIN_NODE_KEYS = `run on name params env env_file paths links secret secrets secret_files
  secrets_from setup prepare sync workdir outputs output_dir upload_ignored require_clean max_upload max_upload_files
  max_pull`.split(/\s+/);

/** A typed flag, or a field of a request, that has no effect on one target. */
export interface Unhonoured {
  flag: string;
  why: string;
  fix: string;
}

export interface Target {
  cluster: Cluster;
  spec: JobSpec;
}

type Reason = Omit<Unhonoured, 'flag'> | undefined;

/** `place` is missing if nothing chose a cluster, and the job is on this machine only by default. */
export function unhonouredFlags(flags: Layer, target: Target, place: Place | undefined): Unhonoured[] {
  const ofFlags = typedKeys(flags).flatMap(([key, flag]) => {
    // An array runs wherever a sweep does.
    if (key === 'sbatch' && flags.sbatch?.value.every(isArrayOption)) return [];
    const reason = wrongType(key, target, place) ?? unmetNeed(key, target, place) ?? overridden(key, flags, target);
    return reason ? { flag, ...reason } : [];
  });
  const ofPlace = (['queue', 'account'] as const).flatMap((key) => {
    if (!place?.[key]) return [];
    const [typed, reason] = [flags[key], wrongType(key, target, place)];
    if (reason) return { flag: `The ${key} in ${place.name}`, ...reason };
    if (!typed || typed.value === place[key]) return [];
    return { flag: typed.input.where, why: `${place.name} names another`, fix: 'Give one of the two.' };
  });
  return [...ofFlags, ...ofPlace];
}

/** Refuses a typed flag that none of a submission's targets honours. Gives notes on those that only some do. */
export function requireHonoured(targets: (Target & { unhonoured: Unhonoured[] })[]): string[] {
  const dropped = targets[0]?.unhonoured.find(({ flag }) =>
    targets.every(({ unhonoured }) => unhonoured.some((other) => other.flag === flag)),
  );
  if (dropped) throw usageError(`${dropped.flag} would have no effect: ${dropped.why}.`, dropped.fix);
  if (targets.length > 1) requireGpusEverywhere(targets);
  return targets.flatMap(({ cluster, unhonoured }) =>
    unhonoured.map(({ flag, why }) => `${flag} has no effect if ${cluster.name} wins: ${why}.`),
  );
}

/** A job that asks for a share of a GPU must not run without one, so such a cluster cannot even be in its race. */
export function requireGpuShare(layers: Layer[], { cluster, spec }: Target, place: Place | undefined): void {
  const share = latest(layers, 'gpu_memory');
  if (!share || share.inherited || cluster.type === 'runai' || spec.gpus || asksSbatchForGpus(spec, cluster)) return;
  // `gpus = 0` for this cluster says that it may do without.
  const gpus = latest(layers, 'gpus');
  if (gpus && !gpus.inherited) return;
  throw share.input.refuse(
    `Only Run:ai gives out a share of a GPU, so on ${cluster.name} the job would have none.`,
    place ? 'Ask for whole GPUs with --gpus.' : 'Name a cluster with --on, or ask for whole GPUs with --gpus.',
  );
}

/** A script for a scheduler must not run on a login node because `--on` was forgotten. */
export function unhonouredScript(script: Layer | undefined, place: Place | undefined): Unhonoured[] {
  const gpus = script?.sbatch?.value.some((option) => resourceOf(option) === 'gpus');
  const asked = (gpus && 'GPUs') || (script?.queue && 'a partition') || (script?.account && 'an account');
  if (place || !asked) return [];
  const fix = 'Name a cluster with --on. To run it here without its directives, add --on local.';
  return [{ flag: `The script's request for ${asked}`, why: 'with no --on the job runs on this machine', fix }];
}

export function requireFitForLoginNode(config: Config, request: JobRequest): void {
  const flags = layerFromRequest(config, request);
  const [, flag] = typedKeys(flags).find(([key]) => !LOGIN_NODE_KEYS.includes(key)) ?? [];
  if (flag) throw usageError(`${flag} would have no effect on a login node.`, 'Leave it out, or submit a job.');
}

function typedKeys({ multi_node: multiNode, addedKeys: _added, ...flags }: Layer): [key: JobKeyName, flag: string][] {
  const asks = (key: string, value: unknown): boolean =>
    value instanceof Map
      ? value.size > 0
      : Array.isArray(value)
        ? value.length > 0
        : value !== false || ASKED_BY_FALSE.includes(key);
  const own = Object.entries(flags).filter(([key, setting]) => setting && asks(key, setting.value));
  return [
    ...own.map(([key, { input }]): [JobKeyName, string] => [key as JobKeyName, input.where]),
    ...(multiNode ? typedKeys(multiNode) : []),
  ];
}

function wrongType(key: JobKeyName, { cluster }: Target, place: Place | undefined): Reason {
  const types = HONOURED_BY[key];
  if (!types || types.includes(cluster.type)) return undefined;
  const users = new Intl.ListFormat('en-GB').format(types.map((type) => TYPE_NAMES[type]));
  if (!place)
    return {
      why: `it is for ${users}, and with no --on the job runs on this machine`,
      fix: 'Name a cluster with --on.',
    };
  return {
    why: `it is for ${users}, and ${cluster.name} is ${TYPE_NAMES[cluster.type]}`,
    fix: 'Leave it out, or name another cluster with --on.',
  };
}

function unmetNeed(key: JobKeyName, target: Target, place: Place | undefined): Reason {
  const { cluster, spec } = target;
  const needs = (has: unknown, why: string, flag: string): Reason =>
    has ? undefined : { why, fix: `Leave it out, or add ${flag}.` };
  switch (key) {
    case 'binds':
    case 'container_options':
      return needs(spec.image, 'the job has no image', '--image');
    case 'max_parallel':
      return needs(spec.sweep, 'the job is not a sweep', '--sweep');
    case 'task_folder':
      if (spec.sweep?.array) return { why: "an array's tasks all work in one folder", fix: 'Leave it out.' };
      if (spec.sweep?.taskFolder === 'node' && cluster.type === 'slurm' && !spec.nodes && isSpread(target))
        return { why: "the tasks of srun work in the job's folder", fix: 'Leave it out.' };
      return spec.sweep?.taskFolder === 'node' && ((spec.nodes ?? 1) > 1 || spec.sync === 'none')
        ? { why: "only a snapshot on one node can go on that node's disk", fix: 'Leave it out.' }
        : needs(spec.sweep, 'the job is not a sweep', '--sweep');
    case 'max_attempts':
    case 'warn_signal':
    case 'warn_before':
      return needs(spec.requeue, 'the job is not requeued', '--requeue');
    case 'upload_ignored':
      return needs(spec.sync === 'snapshot', `sync "${spec.sync}" takes no snapshot`, '--sync snapshot');
    case 'memory':
    case 'cpus':
      if (cluster.type === 'local') return beyondThisMachine(key, spec, place);
      return key === 'memory' && cluster.type === 'slurm' && cluster.memoryFlag === 'none'
        ? { why: `${cluster.name} sets a job's memory itself`, fix: 'Leave it out.' }
        : undefined;
    default:
      return undefined;
  }
}

/** Options for sbatch come last, and so beat a flag that asks for the same thing. Those per task or per GPU add to it. */
function overridden(key: JobKeyName, { sbatch }: Layer, { cluster }: Target): Reason {
  const rival = sbatch?.value.find(
    (option) => resourceOf(option) === key && !/^gpus-per-(task|socket)$/.test(option.name),
  );
  if (!rival || cluster.type !== 'slurm') return undefined;
  return { why: `--sbatch=--${rival.name} asks for the same thing`, fix: 'Give one of the two.' };
}

/** This machine reserves nothing. If it was chosen, it meets a request by having that much. */
function beyondThisMachine(key: 'cpus' | 'memory', spec: JobSpec, place: Place | undefined): Reason {
  const isTooMuch = key === 'cpus' ? (spec.cpus ?? 0) > availableParallelism() : (spec.memoryBytes ?? 0) > totalmem();
  const has = key === 'cpus' ? countOf(availableParallelism(), 'CPU') : formatBytes(totalmem());
  if (isTooMuch) return { why: `this machine has only ${has}`, fix: 'Name a cluster with --on, or ask for less.' };
  // A sweep runs as many tasks at once as their CPUs allow.
  if (place || (key === 'cpus' && spec.sweep)) return undefined;
  return {
    why: 'with no --on the job runs on this machine, which reserves nothing',
    fix: 'Name a cluster with --on. To run it here all the same, add --on local.',
  };
}

function requireGpusEverywhere(targets: Target[]): void {
  const without = targets.find(
    ({ cluster, spec }) => cluster.type !== 'slurm' && !spec.gpus && !spec.pod?.gpuMemoryBytes && sbatchNamesGpus(spec),
  );
  if (!without) return;
  throw usageError(
    `The job asks for GPUs with an option of sbatch, so on ${without.cluster.name} it would have none.`,
    'Ask for them with --gpus, or leave that cluster out of --on.',
  );
}

function asksSbatchForGpus(spec: JobSpec, cluster: Cluster): boolean {
  return cluster.type === 'slurm' && sbatchNamesGpus(spec);
}

function sbatchNamesGpus({ sbatch, command }: JobSpec): boolean {
  const words = [...sbatch, ...(command.kind === 'script' ? command.directives : [])];
  return parseOptions(words).some((option) => resourceOf(option) === 'gpus');
}
