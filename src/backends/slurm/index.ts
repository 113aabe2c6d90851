import type { SlurmCluster } from '../../model/cluster.ts';
import type { Backend, Surroundings } from '../backend.ts';
import { fromFlat } from '../flat.ts';
import { SlurmBackend } from './backend.ts';

export function open(cluster: SlurmCluster, surroundings: Surroundings): Backend {
  return fromFlat(new SlurmBackend(cluster, surroundings));
}
