import { type ClusterQueueLoad, type NodeLoad, sum } from '../../../model/capacity.ts';
import { amountOf, type ClusterQueue, type LocalQueue, quotasOf, requestedBy, type Sight } from './objects.ts';

/** Every ClusterQueue; or failing the right to list those, the namespace's share of each that it has a queue for. */
export function clusterQueueLoads(
  { hasKueue, clusterQueues, localQueues }: Sight,
  resource: string,
): ClusterQueueLoad[] | null {
  if (!hasKueue) return [];
  if (clusterQueues) {
    return clusterQueues.map((queue) => ({
      name: queue.metadata.name,
      ...countsOf([queue]),
      totalGpus: sum(quotasOf(queue, resource).map(({ quota }) => quota)),
      strategy: queue.spec.queueingStrategy ?? null,
    }));
  }
  if (!localQueues) return null;
  return [...new Set(localQueues.flatMap(({ spec }) => spec.clusterQueue ?? []))].sort().map((name) => ({
    name,
    ...countsOf(localQueues.filter(({ spec }) => spec.clusterQueue === name)),
    totalGpus: null,
    strategy: null,
  }));
}

/** The nodes that have GPUs; or failing the right to list nodes, those on which a pod is seen to use one. */
export function nodeLoads({ nodes, pods, ownPods }: Sight, resource: string): NodeLoad[] | null {
  if (!nodes && !pods && !ownPods) return null;
  const loads = new Map<string, Omit<NodeLoad, 'name' | 'usedGpus'>>();
  for (const { metadata, status } of nodes ?? []) {
    const totalGpus = amountOf(status?.allocatable?.[resource]);
    if (totalGpus) loads.set(metadata.name, { totalGpus, pods: [] });
  }
  for (const pod of pods ?? ownPods ?? []) {
    const [node, gpus] = [pod.spec?.nodeName, requestedBy(pod, resource)];
    if (!node || !gpus || pod.status?.phase !== 'Running') continue;
    if (!loads.has(node)) loads.set(node, { totalGpus: nodes ? 0 : null, pods: [] });
    loads.get(node)?.pods.push({ namespace: pod.metadata.namespace ?? '', name: pod.metadata.name, gpus });
  }
  return [...loads]
    .map(([name, load]) => ({ name, ...load, usedGpus: pods ? sum(load.pods.map(({ gpus }) => gpus)) : null }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function countsOf(queues: (ClusterQueue | LocalQueue)[]): Pick<ClusterQueueLoad, 'admitted' | 'pending' | 'reserving'> {
  const total = (field: `${'admitted' | 'pending' | 'reserving'}Workloads`): number =>
    sum(queues.map(({ status }) => status?.[field] ?? 0));
  return {
    admitted: total('admittedWorkloads'),
    pending: total('pendingWorkloads'),
    reserving: total('reservingWorkloads'),
  };
}
