import { handoffsOf } from '../../../model/handoff.ts';
import type { Volume } from '../../../model/pod-settings.ts';
import { nodeCount } from '../../../model/ranks.ts';
import type { Submission } from '../../../model/run.ts';
import type { JobSpec } from '../../../model/spec.ts';
import { sweepIdOf } from '../../../model/tasks.ts';
import type { KubeCluster } from '../traits.ts';

/** Which claims keep a job's files, and where its pods have them. */

/** On the pods that mount a claim of sortie's own, and on their helper pods: the id of the claim's job. */
export const VOLUME_LABEL = 'sortie/volume';
/** Keeps a pod, and so the claim that it owns, until sortie has made that claim outlast it. */
export const VOLUME_FINALIZER = 'sortie/volume';
export const POD_VOLUME = 'sortie-volume';
/** Where a pod has the volume of the earlier job whose folder it reads in place. */
export const SOURCE_MOUNT = '/.sortie/from';

/** Whether a job's log and files outlast its pods. It is certain only after a survey. */
export function keepsFiles({ workspace, autoWorkspace }: KubeCluster): boolean {
  return Boolean(workspace || autoWorkspace);
}

/** The claim that sortie makes for a job, which its tasks or ranks share. */
export function claimName(id: string): string {
  return `${sweepIdOf(id)}-files`;
}

/** Pods on several nodes cannot share a ReadWriteOnce volume, and a Job can give each its own only as the pod's. */
export function hasVolumePerPod({ autoWorkspace, reusesPodNames }: KubeCluster, spec: JobSpec): boolean {
  return autoWorkspace !== undefined && !autoWorkspace.isShareable && !reusesPodNames && nodeCount(spec) > 1;
}

/** A sweep's tasks share one volume, so they go to one node unless several can mount it. */
export function isTiedToOneNode({ autoWorkspace }: KubeCluster, { sweep }: JobSpec): boolean {
  return autoWorkspace !== undefined && !autoWorkspace.isShareable && sweep !== undefined;
}

export function accessModeOf({ autoWorkspace }: KubeCluster, spec: JobSpec): string {
  return autoWorkspace?.isShareable && hasSeveralPods(spec) ? 'ReadWriteMany' : 'ReadWriteOnce';
}

export function hasSeveralPods(spec: JobSpec): boolean {
  return spec.sweep !== undefined || nodeCount(spec) > 1;
}

/** Whether each rank has a root of its own. On a claim that the user named, they all work in one folder. */
export function hasRootPerRank({ autoWorkspace }: KubeCluster, spec: JobSpec): boolean {
  return autoWorkspace !== undefined && nodeCount(spec) > 1;
}

/** The claims of the workspace that a job's pods mount, by path. */
export function workspaceVolumes(cluster: KubeCluster, job: Submission): Record<string, Volume> {
  const { id, spec } = job;
  const from = handoffsOf(job).find(({ inPlace }) => inPlace);
  const { workspace, autoWorkspace, workspacePath } = cluster;
  if (!autoWorkspace) return workspace ? { [workspacePath]: { claim: workspace } } : {};
  return {
    ...(!hasVolumePerPod(cluster, spec) && { [workspacePath]: { claim: claimName(id) } }),
    ...(from && { [SOURCE_MOUNT]: { claim: claimName(from.id) } }),
  };
}
