import { usageError } from '../../errors.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { Submission } from '../../model/run.ts';
import type { RunaiCluster } from '../../model/runai-cluster.ts';
import { EVICTED_CODE, jobManifest, withPatches } from '../kubernetes/manifest.ts';
import { CONTAINER, KILLED, PULL_CONTAINER, PYTORCH_CONTAINER } from '../kubernetes/objects.ts';
import { type Json, mergePatch, withoutBlanks } from '../kubernetes/pod-spec.ts';
import type { Traits } from '../kubernetes/traits.ts';
import { wishOf } from './workload.ts';

const SCHEDULERS = {
  runai: {
    name: 'runai-scheduler',
    queueLabel: 'runai/queue',
    poolLabel: 'runai/node-pool',
    preemptible: 'low',
    guaranteed: 'high',
  },
  kai: {
    name: 'kai-scheduler',
    queueLabel: 'kai.scheduler/queue',
    poolLabel: 'kai.scheduler/node-pool',
    preemptible: 'train',
    guaranteed: 'build',
  },
};

interface PlainJob {
  metadata: Json;
  spec: { podFailurePolicy?: { rules: Json[] }; template: { metadata: Json; spec: Json & { containers: Json[] } } };
}

/** A Job, or a PyTorchJob for several nodes: these schedulers would start a Job's pods one by one. */
export function schedulerManifest(cluster: RunaiCluster & Traits, job: Submission, secretNames: string[]): Json {
  const { spec } = job;
  const { pod = {} } = spec;
  const wish = wishOf(cluster, spec);
  const scheduler = SCHEDULERS[cluster.runai.scheduler];
  if (wish.nodePools.length > 1) throw onlyByCommand(cluster, 'a choice of node pools', 'Name one pool');
  if (pod.expose?.length || pod.servicePorts?.length) throw onlyByCommand(cluster, 'exposed ports', 'Use --port');

  // Left out, a Job would get the highest priority and no right to exceed its quota.
  const labels = {
    [scheduler.queueLabel]: spec.queue ?? cluster.runai.project,
    priorityClassName: spec.priority ?? (wish.preemptible ? scheduler.preemptible : scheduler.guaranteed),
    'kai.scheduler/preemptibility': wish.preemptible ? 'preemptible' : 'non-preemptible',
    ...(wish.nodePools[0] && { [cluster.runai.nodePoolLabel ?? scheduler.poolLabel]: wish.nodePools[0] }),
    ...pod.labels,
  };
  const { devices, portion, memoryBytes } = wish.gpus;
  const share = {
    'gpu-fraction': portion?.toString(),
    'gpu-memory': memoryBytes && String(Math.ceil(memoryBytes / 1024 ** 2)),
  };
  // A Job's deadline would count the time in the queue, as nothing suspends this one. The runner has the limit.
  const inner = {
    ...spec,
    timeSeconds: undefined,
    gpus: devices ? { count: devices } : undefined,
    priority: undefined,
    pod: { ...pod, labels, patches: undefined, gpuMemoryBytes: undefined },
  };
  const forScheduler = {
    spec: { template: { metadata: { annotations: share }, spec: { schedulerName: scheduler.name } } },
  };
  const plain = mergePatch(jobManifest(cluster, { ...job, spec: inner }, secretNames), forScheduler) as PlainJob;
  const patched = (manifest: unknown): Json => withPatches(withoutBlanks(manifest) as Json, pod.patches);
  if (nodeCount(spec) > 1) return patched(asPyTorchJob(plain, nodeCount(spec)));
  return wish.preemptible ? withPullContainer(patched(survivingPreemption(plain))) : patched(plain);
}

/** The scheduler preempts by deleting the pod, which a Job would count as a failure. */
function survivingPreemption(job: PlainJob): PlainJob {
  const rules = [
    { action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget', status: 'True' }] },
    { action: 'Ignore', onExitCodes: { containerName: CONTAINER, operator: 'In', values: [EVICTED_CODE] } },
    ...(job.spec.podFailurePolicy?.rules ?? []),
    // Of the pods that were never initialized, this leaves those in which nothing failed by itself.
    { action: 'Count', onExitCodes: { operator: 'NotIn', values: [KILLED] } },
    { action: 'Ignore', onPodConditions: [{ type: 'Initialized', status: 'False' }] },
  ];
  return { ...job, spec: { ...job.spec, podFailurePolicy: { rules } } };
}

/**
 * KAI does not mark the pods that it preempts, and one that is still pulling its image ends as if it had run out of
 * memory. With an init container of the same image, such a pod is one that was never initialized.
 */
function withPullContainer(job: Json): Json {
  const { containers } = (job as unknown as PlainJob).spec.template.spec;
  const { image, imagePullPolicy, securityContext, resources } =
    containers.find(({ name }) => name === CONTAINER) ?? {};
  // A quota may demand these of every container. They add nothing to the pod's own.
  const amounts = Object.entries((resources ?? {}) as Record<string, Json>).map(([part, { cpu, memory }]) => [
    part,
    { cpu, memory },
  ]);
  const pull = withoutBlanks({
    ...{ name: PULL_CONTAINER, image, imagePullPolicy, command: ['sh', '-c', ':'] },
    ...{ securityContext, resources: Object.fromEntries(amounts) },
  });
  return mergePatch(job, { spec: { template: { spec: { initContainers: [pull] } } } }) as Json;
}

function asPyTorchJob({ metadata, spec: { template } }: PlainJob, ranks: number): Json {
  const { subdomain: _, containers, ...rest } = template.spec;
  const pod = {
    ...template,
    spec: { ...rest, containers: containers.map((container) => ({ ...container, name: PYTORCH_CONTAINER })) },
  };
  const replicas = (count: number): Json => ({ replicas: count, restartPolicy: 'Never', template: pod });
  return {
    apiVersion: 'kubeflow.org/v1',
    kind: 'PyTorchJob',
    metadata,
    // So that no rank keeps its GPUs after another has failed.
    spec: {
      runPolicy: { cleanPodPolicy: 'Running' },
      pytorchReplicaSpecs: { Master: replicas(1), Worker: replicas(ranks - 1) },
    },
  };
}

function onlyByCommand({ name }: RunaiCluster, what: string, otherwise: string): Error {
  return usageError(`${name} takes ${what} only through the runai command.`, `${otherwise}, or set route = "cli".`);
}
