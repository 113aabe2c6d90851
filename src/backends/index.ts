import type { Cluster } from '../model/cluster.ts';
import type { Backend, Surroundings } from './backend.ts';

/** Each backend is loaded only when it is used. */
export async function openBackend(cluster: Cluster, surroundings: Surroundings): Promise<Backend> {
  switch (cluster.type) {
    case 'local':
      return (await import('./process/local.ts')).open(cluster, surroundings);
    case 'ssh':
      return (await import('./process/ssh/index.ts')).open(cluster, surroundings);
    case 'kubernetes':
      return (await import('./kubernetes/index.ts')).open(cluster, surroundings);
    case 'runai':
      return (await import('./runai/index.ts')).open(cluster, surroundings);
    case 'slurm':
      return (await import('./batch/slurm/index.ts')).open(cluster, surroundings);
  }
}

/** What tells a plain ssh machine from a cluster's login node. */
export const loadHostProbe = () => import('./process/ssh/identify.ts');
