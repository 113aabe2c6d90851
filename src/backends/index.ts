import type { Cluster } from '../job/cluster.ts';
import type { Backend, Surroundings } from './backend.ts';

/** Each backend is loaded only when it is used. */
export async function openBackend(cluster: Cluster, surroundings: Surroundings): Promise<Backend> {
  switch (cluster.type) {
    case 'local':
      return new (await import('./local/backend.ts')).LocalBackend(cluster, surroundings);
    case 'kubernetes':
      return new (await import('./kubernetes/backend.ts')).KubernetesBackend(cluster, surroundings);
    case 'runai':
      return new (await import('./runai/backend.ts')).RunaiBackend(cluster, surroundings);
    case 'slurm':
      return new (await import('./slurm/backend.ts')).SlurmBackend(cluster, surroundings);
  }
}
