import type { KubernetesCluster } from '../../model/kubernetes-cluster.ts';
import type { Backend, Surroundings } from '../backend.ts';
import { fromFlat } from '../flat.ts';
import { RunaiBackend } from './backend.ts';

export function open(cluster: KubernetesCluster, surroundings: Surroundings): Backend {
  return fromFlat(new RunaiBackend(cluster, surroundings));
}
