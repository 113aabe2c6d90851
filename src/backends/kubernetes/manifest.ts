import { usageError } from '../../errors.ts';
import { mostAttempts } from '../../model/attempts.ts';
import { nativeNameOf } from '../../model/native-name.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { Submission } from '../../model/run.ts';
import type { JobSpec } from '../../model/spec.ts';
import { EXIT } from '../../model/status.ts';
import { taskCount } from '../../model/sweep.ts';
import { skipSecretName, wonSecretName } from './bundle.ts';
import { STOP_BEHIND_ENTRYPOINT } from './grace.ts';
import { limitsOf } from './limit-ranges.ts';
import { CONTAINER, ID_LABEL, MANAGED_BY, type Metadata, SECRETS_MOUNT } from './objects.ts';
import {
  accessOf,
  type Json,
  mergePatch,
  quantity,
  securityOf,
  storageOf,
  volumesOf,
  withoutBlanks,
} from './pod-spec.ts';
import { idAnnotations } from './sweeps/array-ids.ts';
import { fillersOf } from './sweeps/fillers.ts';
import type { KubeCluster } from './traits.ts';
import { ownVolumeParts } from './workspace/pod-parts.ts';

export const QUEUE_LABEL = 'kueue.x-k8s.io/queue-name';
/** What `pod.sh` exits with when its pod is told to go. */
export const EVICTED_CODE = 75;
/** And when its time is up and the job may go on. */
const REQUEUED_CODE = 76;
const DEFAULT_PARALLELISM = 32;
/** For image pulls and an upload. The runner enforces the real limit; the Job's deadline only ends a pod that hangs. */
const DEADLINE_SLACK_SECONDS = 7200;

/** Cluster Autoscaler and Karpenter would otherwise evict a running job in order to empty its node. */
export const STAYS_ON_ITS_NODE = {
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
  'karpenter.sh/do-not-disrupt': 'true',
};

/** The Job. The command and its environment are not in it: they reach the pod as files, where `$(NAME)` is just text. */
export function jobManifest(cluster: KubeCluster, job: Submission, secretNames: string[]): Json {
  const { spec } = job;
  const { pod = {}, timeSeconds, priority } = spec;
  const queue = queueOf(cluster, spec);
  const ranks = nodeCount(spec);
  if (ranks > 1) refuseForSeveralNodes(cluster, spec);
  const attempts = mostAttempts(spec) ?? 1;
  const tasks = taskCount(spec);
  const parallelism = parallelismOf(spec);
  const fillers = queue || cluster.hasDefaultQueue ? fillersOf(cluster, spec, parallelism) : undefined;
  const ofTasks = { ...fillers?.annotations, ...idAnnotations(spec) };
  const completions = tasks + (fillers?.count ?? 0);
  const labels = { ...pod.labels, ...MANAGED_BY, [ID_LABEL]: job.id };
  const kueue = queue && { [QUEUE_LABEL]: queue, 'kueue.x-k8s.io/priority-class': priority };
  const template = {
    metadata: { labels, annotations: { ...STAYS_ON_ITS_NODE, ...pod.annotations, ...ofTasks } },
    spec: {
      ...podSpec(cluster, job, secretNames, fillers?.variables),
      priorityClassName: queue ? undefined : priority,
      subdomain: ranks > 1 ? job.id : undefined,
    },
  };
  const manifest = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: {
      name: nativeNameOf(job),
      namespace: cluster.namespace,
      labels: { ...labels, ...kueue },
      annotations: {
        ...pod.annotations,
        ...ofTasks,
        'sortie/name': spec.name,
        // Kueue may then run fewer tasks at once, where it would wait for quota for all.
        'kueue.x-k8s.io/job-min-parallelism': fillers && '1',
      },
    },
    spec: {
      suspend: queue ? true : undefined,
      ...(ranks > 1 && { completionMode: 'Indexed', completions: ranks, parallelism: ranks }),
      ...(tasks
        ? { completionMode: 'Indexed', completions, parallelism, backoffLimitPerIndex: attempts - 1 }
        : { backoffLimit: attempts - 1 }),
      // So that two attempts never overlap.
      podReplacementPolicy: 'Failed',
      podFailurePolicy: attempts > 1 ? { rules: failureRules(spec) } : undefined,
      activeDeadlineSeconds:
        timeSeconds && !tasks ? (timeSeconds + cluster.holdSeconds + DEADLINE_SLACK_SECONDS) * attempts : undefined,
      template: mergePatch(template, ownVolumeParts(cluster, job, template)),
    },
  };
  return withPatches(withoutBlanks(manifest) as Json, pod.patches);
}

/** How many of a sweep's pods run at once. Each one that cannot start is an object that the scheduler keeps trying. */
export function parallelismOf(spec: JobSpec): number {
  return Math.min(taskCount(spec), spec.sweep?.maxParallel ?? DEFAULT_PARALLELISM);
}

function refuseForSeveralNodes({ name }: KubeCluster, { retries, requeue, sweep }: JobSpec): void {
  if (retries) throw usageError('A job on several nodes cannot be retried.', 'Leave out --retries.');
  if (requeue) throw usageError(`${name} cannot requeue a job on several nodes.`, 'Leave out --requeue.');
  if (sweep)
    throw usageError(`${name} cannot run a multi-node sweep.`, 'Leave out --nodes, or submit each point with --set.');
}

/** Which ends of a pod are final, whatever attempts are left. */
function failureRules({ retries, sweep }: JobSpec): Json[] {
  const action = sweep ? 'FailIndex' : 'FailJob';
  const codes = (operator: string, values: number[]): Json => ({
    action,
    onExitCodes: { containerName: CONTAINER, operator, values },
  });
  if (retries) return [codes('In', [EXIT.timeout, EXIT.failure, EXIT.cancelled])];
  return [
    { action: 'Count', onPodConditions: [{ type: 'DisruptionTarget', status: 'True' }] },
    codes('NotIn', [EVICTED_CODE, REQUEUED_CODE]),
  ];
}

export function withPatches(manifest: Json, patches: Json[] = []): Json {
  type Named = { metadata?: Partial<Metadata> & { namespace?: string }; spec?: { template?: Named } };
  const patched = patches.reduce(mergePatch, manifest) as Json;
  const handles = ({ metadata, spec }: Named): string =>
    String([
      metadata?.name,
      metadata?.namespace,
      metadata?.labels?.[ID_LABEL],
      spec?.template?.metadata?.labels?.[ID_LABEL],
    ]);
  if (handles(patched) === handles(manifest)) return patched;
  throw usageError(
    `A patch may not change the name, the namespace or the label ${ID_LABEL}: by those sortie finds the job.`,
    'Use the keys native_name and namespace.',
  );
}

export function imageOf({ name }: KubeCluster, { image }: JobSpec): string {
  if (image) return image;
  throw usageError(`A job on ${name} needs an image.`, `Add --image, or set image in [clusters.${name}].`);
}

/**
 * The variables that are also set on the container, where an entrypoint can read them. Those that might be altered
 * on the way, or would upset the runner, are left out: the command itself gets all of them from its files.
 */
export function plainVariables({ env }: JobSpec): Record<string, string> {
  const isPlain = ([name, value]: [string, string]): boolean =>
    /^[A-Z][A-Z0-9_]*$/.test(name) &&
    !/^(PATH|IFS|ENV|BASH.*|SHELLOPTS|LD_.*|SORTIE_.*)$/.test(name) &&
    /^(?!SECRET:)[ -#%-~]{1,1000}$/.test(value);
  return Object.fromEntries(Object.entries(env).filter(isPlain));
}

/** For a job on several nodes: it gives each rank's pod the name `NAME-RANK.ID`, from the moment that it has an address. */
export function serviceManifest({ id, spec }: Submission): Json | undefined {
  if (nodeCount(spec) === 1) return undefined;
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: id, labels: { ...MANAGED_BY, [ID_LABEL]: id } },
    spec: { clusterIP: 'None', publishNotReadyAddresses: true, selector: { [ID_LABEL]: id } },
  };
}

/** Kueue's queue. A job that matches none of the cluster's is refused, as it would otherwise run past Kueue. */
export function queueOf(
  { name, queues, gpuSelectors, hasOwnScheduler }: KubeCluster,
  { queue, gpus }: JobSpec,
): string | undefined {
  if (hasOwnScheduler) return undefined;
  const types = Object.keys(queues).filter((type) => type !== 'none');
  const queueFor = (type: string | undefined): string | undefined =>
    type && Object.hasOwn(queues, type) ? queues[type] : undefined;
  if (queue || !gpus) return queue ?? queueFor('none');
  const hasSelector = gpus.type !== undefined && Object.hasOwn(gpuSelectors, gpus.type);
  const anyWillDo = !gpus.type || hasSelector;
  const chosen =
    queueFor(gpus.type) ??
    (anyWillDo ? queueFor('any') : undefined) ??
    (!gpus.type && types.length === 1 ? queueFor(types[0]) : undefined);
  if (chosen || (anyWillDo && !types.length)) return chosen;
  const known = [...new Set([...types, ...Object.keys(gpuSelectors)])].filter((type) => type !== 'any');
  throw usageError(
    gpus.type
      ? `${name} has no queue or node selector for ${gpus.type} GPUs.`
      : `${name} has a queue for each type of GPU.`,
    known.length
      ? `Name one of ${known.join(', ')}, as in --gpus ${known[0]}:${gpus.count}.`
      : `Leave the type out, or set queues or gpu_selectors for ${name}.`,
  );
}

function podSpec(cluster: KubeCluster, job: Submission, secretNames: string[], own?: Record<string, string>): Json {
  const { id, spec, entrant } = job;
  const { pod = {} } = spec;
  const image = imageOf(cluster, spec);
  const variables = {
    // A CUDA image would otherwise see all of its node's GPUs.
    ...(!asksForGpus(cluster, spec) && !cluster.assignsGpus && { NVIDIA_VISIBLE_DEVICES: 'void' }),
    ...(pod.entrypoint && plainVariables(spec)),
    ...own,
  };
  const security = securityOf(cluster, pod);
  const { volumes, mounts } = storageOf(volumesOf(cluster, job));
  const secrets = [
    ...secretNames.map((name) => ({ name })),
    ...(entrant ? [{ name: wonSecretName(id), optional: true }] : []),
    ...(spec.sweep ? [{ name: skipSecretName(id), optional: true }] : []),
  ];
  volumes.push({ name: 'sortie-in', projected: { sources: secrets.map((secret) => ({ secret })) } });
  mounts.push({ name: 'sortie-in', mountPath: SECRETS_MOUNT, readOnly: true });
  // A container's own /dev/shm has 64 MiB, which PyTorch's data loaders outgrow at once.
  if (pod.shm !== false && !pod.hostIpc && !pod.volumes?.['/dev/shm']) {
    volumes.push({
      name: 'shm',
      emptyDir: { medium: 'Memory', sizeLimit: typeof pod.shm === 'number' ? quantity(pod.shm) : undefined },
    });
    mounts.push({ name: 'shm', mountPath: '/dev/shm' });
  }
  const container = {
    name: CONTAINER,
    image,
    imagePullPolicy: pod.pullPolicy,
    [pod.entrypoint ? 'args' : 'command']: ['sh', `${SECRETS_MOUNT}/pod.sh`],
    // What an entrypoint prints is not in the job's log on the workspace, and may be all that tells why it failed.
    terminationMessagePolicy: pod.entrypoint ? 'FallbackToLogsOnError' : undefined,
    lifecycle: pod.entrypoint ? STOP_BEHIND_ENTRYPOINT : undefined,
    env: [
      ...Object.entries(variables).map(([name, value]) => ({ name, value })),
      ...Object.entries(pod.secretEnv ?? {}).map(([key, name]) => ({
        name: key,
        valueFrom: { secretKeyRef: { name, key } },
      })),
    ],
    envFrom: spec.secretsFrom?.map((name) => ({ secretRef: { name } })),
    resources: resourcesOf(cluster, spec),
    securityContext: { allowPrivilegeEscalation: pod.privilegeEscalation, ...security.container },
    volumeMounts: mounts,
  };
  return {
    restartPolicy: 'Never',
    enableServiceLinks: false,
    hostIPC: pod.hostIpc || undefined,
    nodeSelector: nodeSelectorOf(cluster, spec),
    ...accessOf(pod),
    securityContext: security.pod,
    containers: [container],
    volumes,
  };
}

export function nodeSelectorOf({ gpuSelectors }: KubeCluster, { gpus, pod }: JobSpec): Record<string, string> {
  return { ...(gpus?.type && Object.hasOwn(gpuSelectors, gpus.type) && gpuSelectors[gpus.type]), ...pod?.nodeSelector };
}

/** Besides `gpus`: a MIG slice or another share of a GPU in `resources` or a patch, or a claim to a device. */
function asksForGpus({ gpuResource }: KubeCluster, { gpus, pod }: JobSpec): boolean {
  type Patch = { spec?: { template?: { spec?: { containers?: { resources?: Record<string, object> }[] } } } };
  const patched = ((pod?.patches ?? []) as Patch[])
    .flatMap(({ spec }) => spec?.template?.spec?.containers ?? [])
    .map((container) => container?.resources ?? {});
  const amounts = [pod?.resources, ...patched.flatMap(({ limits, requests }) => [limits, requests])];
  const isGpu = ([name, amount]: [string, unknown]): boolean =>
    (name === gpuResource || /^nvidia\.com\/|gpu|\bmig\b/i.test(name)) && Number(amount) !== 0;
  return (
    Boolean(gpus) ||
    patched.some(({ claims }) => claims) ||
    amounts.some((table) => Object.entries(table ?? {}).some(isGpu))
  );
}

function resourcesOf(cluster: KubeCluster, spec: JobSpec): Json {
  const { gpus, cpus, memoryBytes, pod } = spec;
  if (pod?.gpuMemoryBytes || (gpus && !Number.isInteger(gpus.count)))
    throw usageError(`${cluster.name} gives out whole GPUs only.`, 'Ask for 1.');
  const most = limitsOf(cluster, spec);
  const further = { [cluster.gpuResource]: gpus && String(gpus.count), ...pod?.resources };
  const amounts = (cores: number | undefined, bytes: number | undefined): Json => ({
    cpu: cores && String(cores),
    memory: bytes && quantity(bytes),
    ...further,
  });
  return { requests: amounts(cpus, memoryBytes), limits: amounts(most.cpus, most.memoryBytes) };
}
