import type { Cluster } from './cluster.ts';

/** Whether a job's log and files outlast it on this cluster. On Kubernetes, it is certain only after a survey. */
export function keepsFiles(cluster: Cluster): boolean {
  const hasPods = cluster.type === 'kubernetes' || cluster.type === 'runai';
  return !hasPods || Boolean(cluster.workspace || cluster.autoWorkspace);
}
