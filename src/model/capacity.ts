/** What a cluster has, and how busy it is. Whatever the user may not see is `null`, and `notes` says why. */
export interface Capacity {
  gpus: GpuCount[] | null;
  queues: QueueLoad[] | null;
  /** The user's own, where the scheduler can tell whose a job is. */
  jobs?: JobCounts;
  /** Only on Kubernetes. */
  clusterQueues?: ClusterQueueLoad[] | null;
  nodes?: NodeLoad[] | null;
  notes: string[];
}

/** One of Kueue's ClusterQueues. If the user may not list those, the counts are their own namespace's, and the rest is `null`. */
export interface ClusterQueueLoad {
  name: string;
  admitted: number;
  pending: number;
  reserving: number;
  /** Its own quota, without what it may borrow. */
  totalGpus: number | null;
  strategy: string | null;
}

/** A node that has GPUs. */
export interface NodeLoad {
  name: string;
  totalGpus: number | null;
  /** What `pods` hold. It is `null` if they are only those of the user's namespace. */
  usedGpus: number | null;
  /** The running pods that have GPUs. */
  pods: { namespace: string; name: string; gpus: number }[];
}

export interface GpuCount {
  /** As the site spells it. `gpu` if it names no type. */
  type: string;
  /** Those of nodes that are out of service are not free. */
  free: number | null;
  total: number;
}

export interface JobCounts {
  running: number;
  waiting: number;
}

export interface QueueLoad extends JobCounts {
  name: string;
  /** Whether it takes new jobs and starts them. */
  open: boolean;
  maxSeconds: number | null;
  usedGpus: number | null;
  freeGpus: number | null;
  totalGpus: number | null;
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}

/** One entry for each type that has any. */
export function sumByType(counts: GpuCount[]): GpuCount[] {
  const types = [...new Set(counts.filter(({ total }) => total > 0).map(({ type }) => type))].sort();
  return types.map((type) => {
    const same = counts.filter((count) => count.type === type);
    const isKnown = same.every(({ free }) => free !== null);
    return {
      type,
      free: isKnown ? sum(same.map(({ free }) => free ?? 0)) : null,
      total: sum(same.map(({ total }) => total)),
    };
  });
}
