import type { Cluster } from './cluster.ts';

/** Whether a job's log and files outlast it on this cluster. On Kubernetes, it is certain only after a survey. */
export function keepsFiles(cluster: Cluster): boolean {
  return cluster.type === 'local' || cluster.type === 'slurm' || Boolean(cluster.workspace || cluster.autoWorkspace);
}
