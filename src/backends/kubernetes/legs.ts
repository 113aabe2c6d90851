import type { Run } from '../../model/run.ts';
import type { Status } from '../../model/status.ts';
import { folderLegs, readReport } from '../folder/legs.ts';
import type { Root } from '../folder/root.ts';
import { movedStatus } from '../folder/verdict.ts';
import type { Legs } from '../gates.ts';
import { isRunning } from './objects.ts';
import type { Site } from './site.ts';
import { visit } from './workspace/visit.ts';

export function legsAt(site: Site): Legs {
  return folderLegs((job, signal) => rootOf(site, job, signal));
}

/** A Job is deleted once its run has lost the job, so only its folder tells that from a cancel or a loss. */
export async function unlessMoved(site: Site, job: Run, status: Status): Promise<Status> {
  const isUntold = !status.hasMoved && (status.state === 'cancelled' || status.state === 'lost');
  const mayHaveRun = Boolean(status.startedAt) || status.attempt > (job.entrant?.after ?? 0) + 1;
  if (!job.entrant?.moves || !isUntold || !mayHaveRun || !(await site.workspace.access.hasVolume(job))) return status;
  const { access } = site.workspace;
  if (!(await access.hasFolder(job))) return status;
  const report = await readReport(access.root(job), job);
  return report.hasMoved ? movedStatus(report, true) : status;
}

/** Through its own pod while that runs, as no other node may be able to mount the volume then. */
async function rootOf({ workspace: { access }, namespace }: Site, job: Run, signal?: AbortSignal): Promise<Root> {
  const own = (await namespace.podsOf(job.id, signal)).findLast(isRunning);
  if (!own) return access.root(job);
  return access.rootThrough(job, visit(namespace.shellIn(own), await access.root(job).shell(), false));
}
