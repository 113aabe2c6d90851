import type { LocalCluster } from '../../model/cluster.ts';
import type { Backend, Surroundings } from '../backend.ts';
import { fromFlat } from '../flat.ts';
import { LocalBackend } from './backend.ts';

export function open(cluster: LocalCluster, surroundings: Surroundings): Backend {
  return fromFlat(new LocalBackend(cluster, surroundings));
}
