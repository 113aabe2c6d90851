import type { PodSettings } from '../../../model/pod-settings.ts';
import type { Run, Submission } from '../../../model/run.ts';
import { FolderMissing } from '../../backend.ts';
import { placeOfRoot, removeStaged } from '../../folder/disks.ts';
import type { Disks } from '../../handoff/disks.ts';
import type { Place } from '../../place.ts';
import { nodeSelectorOf } from '../manifest.ts';
import type { Scope } from '../namespace.ts';
import { UNPRIVILEGED_UID } from '../pod-spec.ts';
import { partOf, ranksOf } from '../ranks/parts.ts';
import { WorkspaceAccess } from './access.ts';
import { claimManifest, claimsOfRank, createClaim, deleteClaims, dismissHelperPods } from './claims.ts';
import { onNodesWithGpus } from './gpu-nodes.ts';
import { hasRootPerRank, hasVolumePerPod, keepsFiles } from './layout.ts';

/** Each root is reached through a helper pod. */
export function workspaceDisks(scope: Scope): Disks {
  const access = new WorkspaceAccess(scope);
  return {
    async rootsOf(run, signal) {
      const { cluster } = scope;
      if (!keepsFiles(cluster) || (cluster.autoWorkspace && run.released && !run.spec.pod?.keep)) throw gone(run);
      const parts = hasRootPerRank(cluster, run.spec) ? ranksOf(run).map((rank) => partOf(run, rank)) : [run];
      return Promise.all(parts.map((part) => rootOfPart(scope, part, signal)));
    },
    async rootFor(job, { signal }) {
      const claim = claimManifest(scope.cluster, job);
      if (!claim) return placeOfRoot(access.root(job, {}), 'create_root', undefined, signal);
      await createClaim(scope.namespace, claim, signal);
      // Unless the job names a uid, only its own image has the user who must own the files.
      const image = job.spec.pod?.uid === undefined ? undefined : scope.cluster.workspaceImage;
      const { cluster, namespace, surroundings } = scope;
      const asJob = new WorkspaceAccess({ cluster: { ...cluster, workspaceImage: image }, namespace, surroundings });
      const helperPod = asJob.helperPod(job, firstUserOf(scope, job), await onNodesWithGpus(scope, job.spec, signal));
      // All ranks find what is staged in the root that has no rank's number.
      return placeOfRoot(asJob.rootThrough(undefined, helperPod), 'create_root', undefined, signal);
    },
    async leave({ id }) {
      if (scope.cluster.autoWorkspace) await dismissHelperPods(scope.namespace, id);
    },
    async unstage(job, signal) {
      if (scope.cluster.autoWorkspace) await deleteClaims(scope, job);
      else if (scope.cluster.workspace) await removeStaged(access.root(job, {}), job, signal);
    },
  };
}

/** Of a rank whose every pod had a volume, the last pod's. */
async function rootOfPart(scope: Scope, part: Run, signal: AbortSignal | undefined): Promise<Place> {
  const isPerPod = hasVolumePerPod(scope.cluster, part.spec);
  const podClaim = isPerPod ? (await claimsOfRank(scope.namespace, part.id, signal)).at(-1)?.metadata.name : undefined;
  const access = new WorkspaceAccess(scope, podClaim);
  if (!(await access.hasVolume(part, signal))) throw gone(part);
  return placeOfRoot(access.root(part), 'need_root', access.placed(part), signal);
}

/** A new volume may be made where its first pod runs, and belongs to root until a pod has an `fsGroup`. */
function firstUserOf({ cluster }: Scope, { spec }: Submission): PodSettings {
  const { uid, gid, fsGroup, tolerations = [] } = spec.pod ?? {};
  const forGpus = spec.gpus ? [{ key: cluster.gpuResource, operator: 'Exists' }] : [];
  return {
    nodeSelector: nodeSelectorOf(cluster, spec),
    tolerations: [...tolerations, ...forGpus],
    fsGroup: fsGroup ?? (cluster.assignsUid || uid === 0 ? undefined : (gid ?? uid ?? UNPRIVILEGED_UID)),
  };
}

function gone({ id, cluster }: Run): FolderMissing {
  return new FolderMissing(`${cluster.name} has no volume of ${id}.`, 'Run that job again.');
}
