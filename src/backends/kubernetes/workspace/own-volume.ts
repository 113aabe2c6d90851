import { isKind } from '../../../errors.ts';
import { handoffsToStage } from '../../../model/handoff.ts';
import type { Watcher } from '../../../model/progress.ts';
import { nodeCount } from '../../../model/ranks.ts';
import type { Submission } from '../../../model/run.ts';
import { Unconfirmed } from '../../backend.ts';
import { uploadPacks } from '../../folder/upload.ts';
import { routeOf } from '../bundle.ts';
import { nodeSelectorOf } from '../manifest.ts';
import type { Scope } from '../namespace.ts';
import { partName } from '../ranks/parts.ts';
import type { WorkspaceAccess } from './access.ts';
import {
  awaitBinding,
  type Claim,
  claimManifest,
  claimsOfRank,
  createClaim,
  dismissHelperPods,
  getClaim,
} from './claims.ts';
import { claimName, hasVolumePerPod } from './layout.ts';

/** Too little time for a job to run and be swept away. */
const JUST_SUBMITTED_MS = 60_000;

/** Makes a job's claim ahead of its Job, if it is to have one. */
export async function makeVolume(
  { cluster, namespace }: Scope,
  job: Submission,
  watcher: Watcher,
): Promise<Claim | undefined> {
  const claim = claimManifest(cluster, job);
  if (!claim) return undefined;
  try {
    const staged = handoffsToStage(job).length > 0 && (await getClaim(namespace, claimName(job.id), watcher.signal));
    return staged || (await createClaim(namespace, claim, watcher.signal));
  } catch (error) {
    throw isKind(error, 'unreachable', 'interrupted') ? new Unconfirmed(error.message) : error;
  }
}

/** Gives whether it has put a large snapshot on the job's own volume, so that the job starts with no client. */
export async function preload(access: WorkspaceAccess, job: Submission, watcher: Watcher): Promise<boolean> {
  const { cluster } = access.scope;
  const { spec } = job;
  if (!claimManifest(cluster, job) || routeOf(cluster, job) !== 'stream' || nodeCount(spec) > 1) return false;
  const { namespace, surroundings } = access.scope;
  // A volume that is made where its first pod runs must wait for the job's, unless that is one of a sweep's many.
  const isWanted =
    spec.sweep ||
    (surroundings.isDetached && (await awaitBinding(namespace, claimName(job.id), watcher.signal)) === 'bound');
  if (!isWanted) return false;
  const nodeSelector = spec.sweep && nodeSelectorOf(cluster, spec);
  await uploadPacks(access.root(job, { nodeSelector }), job.snapshot?.packs ?? [], watcher);
  // It would keep a ReadWriteOnce volume from the job's node.
  await dismissHelperPods(namespace, job.id);
  return true;
}

/** Whether a job whose sender died has run, and lost its Job, before anyone looked. */
export async function hasRunUnseen(access: WorkspaceAccess, job: Submission): Promise<boolean> {
  if (Math.abs(Date.now() - Date.parse(job.submittedAt)) < JUST_SUBMITTED_MS) return false;
  if (!hasVolumePerPod(access.scope.cluster, job.spec)) return (await access.hasVolume(job)) && access.hasFolder(job);
  return (await claimsOfRank(access.scope.namespace, partName(job, 0))).length > 0;
}
