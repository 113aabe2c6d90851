import { usageError } from '../../errors.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { RunaiCluster, RunaiDialect, WorkloadKind } from '../../model/runai-cluster.ts';
import type { JobSpec } from '../../model/spec.ts';

/** What a job means to Run:ai, by either route. */
export interface WorkloadWish {
  kind: WorkloadKind;
  /** In order of preference. */
  nodePools: string[];
  preemptible: boolean;
  /** Whole GPUs; or a fraction of one; or so much of one's memory. */
  gpus: { devices?: number; portion?: number; memoryBytes?: number };
}

export function kindOf(spec: JobSpec): WorkloadKind {
  return nodeCount(spec) > 1 ? 'distributed' : spec.interactive ? 'interactive' : 'training';
}

/** The flag with which this runai can hand a Secret to such a workload. */
export function secretFlagOf(dialect: RunaiDialect, spec: JobSpec): string | undefined {
  if (dialect.generation === 1) return 'environment';
  return ['env-secret', 'secret-volume'].find((flag) => dialect.flags[kindOf(spec)].includes(flag));
}

export function wishOf({ name, runai }: RunaiCluster, spec: JobSpec): WorkloadWish {
  const { gpus, pod = {} } = spec;
  if (spec.sweep && nodeCount(spec) > 1)
    throw usageError(`${name} cannot run a multi-node sweep.`, 'Leave out --nodes, or submit each point with --set.');
  if (spec.requeue && runai.route === 'cli')
    throw usageError(`${name} takes --requeue only through the Kubernetes API.`, 'Leave it out, or set route = "api".');
  const kind = kindOf(spec);
  const type = gpus?.type;
  const nodePools =
    pod.nodePools ?? (type ? (Object.hasOwn(runai.gpuPools, type) ? (runai.gpuPools[type] as string[]) : [type]) : []);
  const demanded = kind === 'interactive' ? nodePools.find((pool) => runai.preemptiblePools.includes(pool)) : undefined;
  if (demanded && pod.preemptible === false) {
    throw usageError(
      `On ${name}, an interactive job in the pool ${demanded} must be preemptible.`,
      'Leave out preemptible, or choose another pool.',
    );
  }
  // As Run:ai's own workloads have it: training may be preempted and may exceed the quota, and a workspace neither.
  return {
    kind,
    nodePools,
    preemptible: pod.preemptible ?? (kind !== 'interactive' || demanded !== undefined),
    gpus: gpusOf(spec),
  };
}

function gpusOf({ gpus, pod }: JobSpec): WorkloadWish['gpus'] {
  if (pod?.gpuMemoryBytes) {
    if (!gpus || gpus.count === 1) return { memoryBytes: pod.gpuMemoryBytes };
    throw usageError(
      'GPU memory is a share of one GPU, and --gpus asks for another amount.',
      'Give only one of the two.',
    );
  }
  if (!gpus) return {};
  if (gpus.count < 1) return { portion: gpus.count };
  if (Number.isInteger(gpus.count)) return { devices: gpus.count };
  throw usageError(
    `Run:ai gives whole GPUs or a part of one, and not ${gpus.count}.`,
    `Ask for ${Math.ceil(gpus.count)}.`,
  );
}
