import type { KubernetesCluster } from '../../model/kubernetes-cluster.ts';
import type { Backend, Surroundings } from '../backend.ts';
import { fromFlat } from '../flat.ts';
import { KubernetesBackend } from './backend.ts';

export function open(cluster: KubernetesCluster, surroundings: Surroundings): Backend {
  return fromFlat(new KubernetesBackend(cluster, surroundings));
}
