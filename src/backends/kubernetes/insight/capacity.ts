import { type Capacity, type GpuCount, type QueueLoad, sum, sumByType } from '../../../model/capacity.ts';
import { countOf } from '../../../text/format.ts';
import type { Scope } from '../namespace.ts';
import { conditionOf } from '../objects.ts';
import { clusterQueueLoads, nodeLoads } from './loads.ts';
import {
  amountOf,
  type ClusterQueue,
  type KubeNode,
  type LocalQueue,
  quotasOf,
  type ResourceQuota,
  requestedBy,
  reservedIn,
  type Sight,
  type SizedPod,
} from './objects.ts';
import { Reader } from './reader.ts';

/** Where NVIDIA's and AMD's node labellers, and GKE, put the model. */
const TYPE_LABELS = ['nvidia.com/gpu.product', 'amd.com/gpu.product-name', 'cloud.google.com/gke-accelerator'];

export async function look({ cluster, namespace }: Scope, signal: AbortSignal | undefined): Promise<Sight> {
  const reader = new Reader(namespace, signal);
  const hasKueue = !cluster.hasOwnScheduler && (await namespace.kueuePath('localqueues', signal)) !== undefined;
  const [nodes, pods, quotas, localQueues, clusterQueues] = await Promise.all([
    reader.nodes(),
    reader.allLivePods(),
    namespace.listIfAllowed<ResourceQuota>('resourcequotas', {}, signal),
    hasKueue ? reader.localQueues() : undefined,
    hasKueue ? reader.clusterQueues() : undefined,
  ]);
  const ownPods = pods ? undefined : await reader.livePods();
  return { hasKueue, nodes, pods, ownPods, quotas, localQueues, clusterQueues };
}

export function capacityOf(sight: Sight, resource: string): Capacity {
  return {
    ...summaryOf(sight, resource),
    clusterQueues: clusterQueueLoads(sight, resource),
    nodes: nodeLoads(sight, resource),
  };
}

function summaryOf(sight: Sight, resource: string): Capacity {
  const { hasKueue, localQueues, clusterQueues } = sight;
  const { gpus, notes } = gpusOf(sight, resource);
  if (!hasKueue) return { gpus, queues: [], notes };
  if (!localQueues) return { gpus, queues: null, notes: [...notes, 'You may not list LocalQueues.'] };
  if (!clusterQueues) notes.push("You may not list ClusterQueues, so the queues show only this namespace's use.");
  const queues = localQueues.map((local) =>
    loadOf(
      local,
      clusterQueues?.find(({ metadata }) => metadata.name === local.spec.clusterQueue),
      resource,
    ),
  );
  return { gpus, queues, notes };
}

/** The nodes' own, or failing that the nearest limit that the user may see. */
function gpusOf(sight: Sight, resource: string): Pick<Capacity, 'gpus' | 'notes'> {
  const { nodes, pods, clusterQueues, localQueues, quotas = [] } = sight;
  if (nodes) {
    const out = nodes.filter((node) => !isInService(node)).length;
    const notes = [
      ...(out ? [`Not ready or cordoned: ${out} of ${countOf(nodes.length, 'node')}.`] : []),
      ...(pods ? [] : ["You may not list other namespaces' pods, so which GPUs are free is not known."]),
    ];
    return { gpus: gpusOfNodes(nodes, pods, resource), notes };
  }
  const own = clusterQueues?.filter(({ metadata }) =>
    localQueues?.some(({ spec }) => spec.clusterQueue === metadata.name),
  );
  if (own?.length) {
    const gpus = sumByType(own.flatMap((queue) => gpusOfQueue(queue, resource)));
    return { gpus, notes: ["You may not list nodes, so the GPUs are your queues' quota."] };
  }
  const key = `requests.${resource}`;
  const [tightest] = quotas
    .filter(({ status }) => status?.hard?.[key] !== undefined)
    .map(({ status }) => ({ total: amountOf(status?.hard?.[key]), used: amountOf(status?.used?.[key]) }))
    .map(({ total, used }) => ({ type: 'gpu', free: Math.max(0, total - used), total }))
    .sort((a, b) => a.free - b.free);
  if (tightest) return { gpus: [tightest], notes: ["You may not list nodes, so the GPUs are the namespace's quota."] };
  return { gpus: null, notes: ['You may not list nodes, so the GPUs are not known.'] };
}

function gpusOfNodes(nodes: KubeNode[], pods: SizedPod[] | undefined, resource: string): GpuCount[] {
  const used = new Map<string | undefined, number>();
  for (const pod of pods ?? [])
    used.set(pod.spec?.nodeName, (used.get(pod.spec?.nodeName) ?? 0) + requestedBy(pod, resource));
  return sumByType(
    nodes.map((node) => {
      const { name, labels } = node.metadata;
      const total = amountOf(node.status?.allocatable?.[resource]);
      const free = isInService(node) ? Math.max(0, total - (used.get(name) ?? 0)) : 0;
      return {
        type: TYPE_LABELS.map((label) => labels?.[label]).find(Boolean) ?? 'gpu',
        free: pods ? free : null,
        total,
      };
    }),
  );
}

function gpusOfQueue(queue: ClusterQueue, resource: string): (GpuCount & { free: number })[] {
  return quotasOf(queue, resource).map(({ flavor, quota }) => ({
    type: flavor,
    free: Math.max(0, quota - reservedIn(queue, resource, flavor)),
    total: quota,
  }));
}

/** Jobs of all namespaces compete in the ClusterQueue, so its figures are the better ones. */
export function loadOf(local: LocalQueue, shared: ClusterQueue | undefined, resource: string): QueueLoad {
  const { status } = shared ?? local;
  const gpus = shared && gpusOfQueue(shared, resource);
  const open = !conditionOf(local, 'Active', 'False');
  return {
    name: local.metadata.name,
    open,
    running: status?.reservingWorkloads ?? 0,
    waiting: status?.pendingWorkloads ?? 0,
    maxSeconds: null,
    usedGpus: reservedIn(shared ?? local, resource),
    freeGpus: gpus ? sum(gpus.map(({ free }) => (open ? free : 0))) : null,
    totalGpus: gpus ? sum(gpus.map(({ total }) => total)) : null,
  };
}

function isInService(node: KubeNode): boolean {
  return !node.spec?.unschedulable && conditionOf(node, 'Ready') !== undefined;
}
