import { usageError } from '../../errors.ts';
import { nativeNameOf } from '../../model/native-name.ts';
import type { PodSettings, Volume } from '../../model/pod-settings.ts';
import type { PortPair } from '../../model/ports.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { Submission } from '../../model/run.ts';
import type { RunaiCluster, RunaiDialect, WorkloadKind } from '../../model/runai-cluster.ts';
import type { JobSpec } from '../../model/spec.ts';
import { taskCount } from '../../model/sweep.ts';
import { keepsFiles } from '../../model/workspace.ts';
import { V2_GROUPS } from '../../transport/runai/detect.ts';
import { limitsOf } from '../kubernetes/limit-ranges.ts';
import { imageOf, parallelismOf, plainVariables, STAYS_ON_ITS_NODE } from '../kubernetes/manifest.ts';
import { ID_LABEL, MANAGED_BY } from '../kubernetes/objects.ts';
import { volumesOf } from '../kubernetes/pod-spec.ts';
import { TURNS_LABEL } from '../kubernetes/sweeps/turns.ts';
import { objectVolumeWords, portionFlag, tolerationWords } from './offered.ts';
import { type WorkloadWish, wishOf } from './workload.ts';

/** How the pod starts: its command, and the variables that hold its files. */
export interface Boot {
  command: string[];
  variables: Record<string, string>;
  fromSecrets: { variable: string; secret: string; key: string }[];
  /** Secrets that the command reads as files. */
  volumes?: Record<string, Volume>;
}

/** Settings for which neither generation documents a flag, or the form of its value. */
const NO_FLAG: Partial<Record<keyof PodSettings, string>> = {
  nodeSelector: 'node_selector',
  fsGroup: 'fs_group',
  pullSecrets: 'pull_secrets',
  serviceAccount: 'service_account',
  patches: 'patch',
};

/** For each task of a sweep, in case preempted pods count as failed. */
const SPARE_PODS = 10;

const UNITS = { Gi: 1024 ** 3, G: 1e9, Mi: 1024 ** 2, M: 1e6 };

const flag = (name: string, value: string | number | undefined): string[] =>
  value === undefined ? [] : [name, String(value)];
/** A switch takes no value: v1 would read one as a second name. */
const toggle = (name: string, isOn: unknown): string[] => (isOn ? [name] : []);
const pairs = (name: string, table: Record<string, string> = {}): string[] =>
  Object.entries(table).flatMap(([key, value]) => [name, `${key}=${value}`]);

/** The arguments of `runai` that submit a job. */
export function submitArgv(cluster: RunaiCluster, dialect: RunaiDialect, job: Submission, boot: Boot): string[] {
  const { spec } = job;
  const { pod = {} } = spec;
  const wish = wishOf(cluster, spec);
  const refuse = (what: string): never => {
    throw usageError(
      `${cluster.name}: this runai (v${dialect.generation}) cannot ask for ${what}.`,
      'Leave that out, or set route = "api".',
    );
  };
  for (const [setting, key] of Object.entries(NO_FLAG))
    if (pod[setting as keyof PodSettings] !== undefined) refuse(key);
  if (pod.privilegeEscalation === false) refuse('privilege_escalation = false');
  if (spec.queue) refuse('a queue apart from the project');
  if (spec.retries && wish.kind === 'interactive') refuse('retries of an interactive job');
  // After the last retry the operator deletes every pod, with the outputs in it. And ranks restart one by one, which a
  // workspace's count of attempts does not allow for.
  if (spec.retries && wish.kind === 'distributed' && (!spec.workdir || keepsFiles(cluster))) {
    throw usageError(
      `On ${cluster.name}, a job on several nodes can be retried only if it works in a folder of a volume.`,
      'Leave out --retries, or set workdir and workspace = "none".',
    );
  }

  const volumes = Object.entries({ ...volumesOf(cluster, job), ...boot.volumes });
  for (const [path, { subPath }] of volumes) {
    // No way to escape these is documented.
    if (subPath || /[,:=]/.test(path)) refuse(`the volume at ${path}`);
  }
  const offered = dialect.flags?.[wish.kind] ?? [];
  const own = { job, wish, boot, volumes, limits: limitsOf(cluster, spec), refuse };
  return [
    ...(dialect.generation === 1 ? v1Words(own) : v2Words(own, offered)),
    ...['-p', cluster.runai.project, '-i', imageOf(cluster, spec)],
    ...flag('--workers', wish.kind === 'distributed' ? nodeCount(spec) - 1 : undefined),
    ...flag('--backoff-limit', wish.kind === 'interactive' ? undefined : backoffLimitOf(spec)),
    ...(spec.sweep ? sweepWords(spec, dialect, refuse) : []),
    ...flag('--run-as-uid', pod.uid),
    ...flag('--run-as-gid', pod.gid),
    ...flag('--image-pull-policy', pod.pullPolicy),
    ...toggle('--allow-privilege-escalation', pod.privilegeEscalation),
    ...toggle('--host-ipc', pod.hostIpc),
    ...toggle('--large-shm', pod.shm !== false && !pod.hostIpc),
    ...volumes.flatMap(([path, volume]) => (volume.bytes ? ['--new-pvc', newVolume(path, volume.bytes, volume)] : [])),
    ...objectVolumeWords(volumes, offered, refuse),
    ...tolerationWords(pod.tolerations ?? [], offered, refuse),
    ...pairs('--label', {
      ...pod.labels,
      ...MANAGED_BY,
      [ID_LABEL]: job.id,
      ...(spec.sweep && { [TURNS_LABEL]: 'yes' }),
    }),
    ...pairs('--annotation', { ...STAYS_ON_ITS_NODE, ...pod.annotations }),
    ...pairs('--extended-resource', pod.resources),
    // In v2, `--environment` has come to name an asset. `-e` sets a variable in every release.
    ...pairs('-e', { ...plainVariables(spec), ...boot.variables }),
    ...toggle('--command', !pod.entrypoint),
    '--',
    ...boot.command,
  ];
}

/** A sweep's pods count each task's attempts themselves, so there it only ends a workload whose pods all fail. */
function backoffLimitOf(spec: JobSpec): number {
  const { retries = 0, sweep } = spec;
  return sweep ? Math.min(taskCount(spec) * (retries + SPARE_PODS), 2 ** 31 - 1) : retries;
}

function sweepWords(spec: JobSpec, { generation, flags }: RunaiDialect, refuse: Request['refuse']): string[] {
  const runs = generation === 1 ? 'completions' : 'runs';
  if (generation === 2 && ![runs, 'parallelism'].every((name) => flags.training.includes(name)))
    refuse('a sweep, as it lacks --runs or --parallelism');
  return [...flag(`--${runs}`, taskCount(spec)), ...flag('--parallelism', parallelismOf(spec))];
}

interface Request {
  job: Submission;
  wish: WorkloadWish;
  boot: Boot;
  volumes: [string, Volume][];
  limits: ReturnType<typeof limitsOf>;
  refuse(what: string): never;
}

function v1Words({ job, wish, boot, volumes, limits, refuse }: Request): string[] {
  const { cpus, memoryBytes, priority, pod = {} } = job.spec;
  const { kind, gpus, nodePools, preemptible } = wish;
  if (priority) refuse('a priority');
  if (!preemptible && kind !== 'interactive') refuse('training that is not preemptible');
  const { expose = [], servicePorts = [] } = pod;
  if (expose.length && servicePorts.length) refuse('both expose and service_ports');
  return [
    ...(kind === 'distributed' ? ['submit-dist', 'pytorch'] : ['submit']),
    ...['--name', nativeNameOf(job)],
    ...toggle('--interactive', kind === 'interactive'),
    ...toggle('--preemptible', kind === 'interactive' && preemptible),
    ...flag('--gpu', gpus.memoryBytes ? undefined : (gpus.devices ?? gpus.portion ?? 0)),
    ...flag('--gpu-memory', size(gpus.memoryBytes)),
    ...flag('--cpu', cpus),
    ...flag('--cpu-limit', limits.cpus),
    ...flag('--memory', size(memoryBytes)),
    ...flag('--memory-limit', size(limits.memoryBytes)),
    ...flag('--node-pools', nodePools.join(',') || undefined),
    ...volumes.flatMap(([path, { claim, readOnly }]) =>
      claim ? ['--pvc', `${claim}:${path}${readOnly ? ':ro' : ''}`] : [],
    ),
    ...flag('--service-type', expose.length ? 'nodeport' : undefined),
    ...[...expose, ...servicePorts].flatMap(({ local, remote }) => [
      '--port',
      local === remote ? `${remote}` : `${local}:${remote}`,
    ]),
    ...boot.fromSecrets.flatMap(({ variable, secret, key }) => ['-e', `${variable}=SECRET:${secret},${key}`]),
  ];
}

function v2Words({ job, wish, boot, volumes, limits, refuse }: Request, offered: string[]): string[] {
  const { cpus, memoryBytes, priority, pod = {} } = job.spec;
  const { kind, gpus, nodePools } = wish;
  if (priority && !offered.includes('priority')) refuse('a priority');
  if (boot.fromSecrets.length && !offered.includes('env-secret')) refuse('variables from a Secret');
  if (volumes.some(([, { claim, readOnly }]) => claim && readOnly)) refuse('a read-only claim');
  // A workspace's container is otherwise started again when it ends. The operator retries only by restarting one.
  const restartPolicy = kind === 'distributed' && job.spec.retries ? 'OnFailure' : 'Never';
  const ports = (type: string, list: PortPair[] = []): string[] =>
    list.flatMap(({ local, remote }) => [
      '--port',
      `service-type=${type},container=${remote}${local === remote ? '' : `,external=${local}`}`,
    ]);
  return [
    ...[...V2_GROUPS[kind], 'submit', nativeNameOf(job)],
    ...preemptibilityWords(wish, offered, refuse),
    ...flag('--priority', priority),
    ...flag('--restart-policy', offered.includes('restart-policy') ? restartPolicy : undefined),
    ...flag('--backoff-limit', kind === 'interactive' && offered.includes('backoff-limit') ? 0 : undefined),
    ...flag('--gpu-devices-request', gpus.devices),
    ...flag(portionFlag(offered), gpus.portion),
    ...flag('--gpu-memory-request', size(gpus.memoryBytes)),
    ...flag('--cpu-core-request', cpus),
    ...flag('--cpu-core-limit', limits.cpus),
    ...flag('--cpu-memory-request', size(memoryBytes)),
    ...flag('--cpu-memory-limit', size(limits.memoryBytes)),
    ...pairs('--master-extended-resource', kind === 'distributed' ? pod.resources : undefined),
    ...nodePools.flatMap((pool) => ['--node-pools', pool]),
    ...volumes.flatMap(([path, { claim }]) => (claim ? ['--existing-pvc', `claimname=${claim},path=${path}`] : [])),
    ...ports('NodePort', pod.expose),
    ...ports('ClusterIP', pod.servicePorts),
    ...boot.fromSecrets.flatMap(({ variable, secret, key }) => ['--env-secret', `${variable}=${secret},key=${key}`]),
  ];
}

function preemptibilityWords(
  { kind, preemptible }: WorkloadWish,
  offered: string[],
  refuse: Request['refuse'],
): string[] {
  if (offered.includes('preemptibility')) return ['--preemptibility', preemptible ? 'preemptible' : 'non-preemptible'];
  if (preemptible === (kind !== 'interactive')) return [];
  return preemptible && offered.includes('preemptible')
    ? ['--preemptible']
    : refuse(`${preemptible ? '' : 'non-'}preemptible ${kind} work`);
}

function newVolume(path: string, bytes: number, { storageClass, readOnly }: Volume): string {
  const words = [
    storageClass && `storageclass=${storageClass}`,
    `size=${size(bytes)}`,
    `path=${path}`,
    'accessmode-rwo',
    readOnly && 'ro',
    'ephemeral',
  ];
  return words.filter(Boolean).join(',');
}

/** A Kubernetes quantity in the largest unit that is exact, or else rounded up. */
function size(bytes: number | undefined): string | undefined {
  if (bytes === undefined) return undefined;
  const [unit, factor] = Object.entries(UNITS).find(([, each]) => bytes % each === 0) ?? ['M', UNITS.M];
  return `${Math.ceil(bytes / factor)}${unit}`;
}

/** The arguments for what is done to a workload that exists. */
export function verbArgv({ generation }: RunaiDialect, project: string) {
  const inProject = (v1: string[], v2: string[]): string[] => [...(generation === 1 ? v1 : v2), '-p', project];
  return {
    list: () => inProject(['list', 'jobs'], ['workload', 'list', '--json']),
    describe: (id: string) =>
      inProject(['describe', 'job', id, '-o', 'json'], ['workload', 'describe', id, '-o', 'json']),
    logs: (id: string) => inProject(['logs', id], ['workload', 'logs', id]),
    exec: (id: string) => inProject(['exec', id], ['workload', 'exec', id]),
    delete: (id: string, kind: WorkloadKind) => inProject(['delete', 'job', id], [...V2_GROUPS[kind], 'delete', id]),
    forward: (id: string, kind: WorkloadKind) =>
      inProject(['port-forward', id], [...V2_GROUPS[kind], 'port-forward', id]),
  };
}
