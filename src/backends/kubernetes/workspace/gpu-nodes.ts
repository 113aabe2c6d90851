import type { JobSpec } from '../../../model/spec.ts';
import { amountOf, type KubeNode } from '../insight/objects.ts';
import { Reader } from '../insight/reader.ts';
import type { Scope } from '../namespace.ts';
import type { Json } from '../pod-spec.ts';

/** What NVIDIA's and AMD's operators, GKE, EKS and AKS put on nodes with GPUs. */
const GPU_LABELS = [
  'nvidia.com/gpu.present',
  'nvidia.com/gpu.product',
  'feature.node.kubernetes.io/amd-gpu',
  'cloud.google.com/gke-accelerator',
  'k8s.amazonaws.com/accelerator',
  'kubernetes.azure.com/accelerator',
];

/**
 * An affinity that takes a pod without GPUs to a node that could run this job, as a volume may be tied to the node or the
 * zone of its first pod. Where nodes cannot be listed, or none is that large yet, their labels must serve.
 */
export async function onNodesWithGpus(
  { cluster, namespace }: Scope,
  { gpus }: JobSpec,
  signal: AbortSignal | undefined,
): Promise<Json | undefined> {
  if (!gpus) return undefined;
  const fits = ({ status }: KubeNode): boolean => amountOf(status?.allocatable?.[cluster.gpuResource]) >= gpus.count;
  const names = (await new Reader(namespace, signal).nodes())?.filter(fits).map(({ metadata }) => metadata.name);
  if (names?.length) {
    // A term may name only one node.
    const nodeSelectorTerms = names
      .sort()
      .map((name) => ({ matchFields: [{ key: 'metadata.name', operator: 'In', values: [name] }] }));
    return { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
  }
  const preferred = GPU_LABELS.map((key) => ({
    weight: 100,
    preference: { matchExpressions: [{ key, operator: 'Exists' }] },
  }));
  return { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preferred } };
}
