import { isKind } from '../../errors.ts';
import type { Losses } from '../../model/record.ts';
import type { Run, Submission } from '../../model/run.ts';
import type { JobFiles } from '../backend.ts';
import { withdrawJob } from '../folder/send.ts';
import { uploadPacks } from '../folder/upload.ts';
import { routeOf } from './bundle.ts';
import { endHolds } from './control.ts';
import { followPods } from './follow.ts';
import { isRunning } from './objects.ts';
import { deleteOldEndNotes, readEndNote, writeEndNote } from './records.ts';
import type { Site } from './site.ts';
import { openEachTask } from './sweeps/outputs.ts';
import { deleteClaims } from './workspace/claims.ts';

export function filesAt(site: Site): JobFiles {
  return {
    upload: (snapshot, watcher) => uploadPacks(site.workspace.access.root(), snapshot.packs, watcher),
    watch: (job, offset, watcher) => followPods(site, job, offset, watcher),
    readLog: (job, offset, signal) => site.store.readLog(job, offset, signal),
    openOutputs: (job, signal) => site.store.openOutputs(job, signal),
    openTaskOutputs: (sweep, tasks, signal) =>
      site.store.keepsFiles
        ? site.workspace.openTaskOutputs(sweep, tasks, signal)
        : openEachTask(site.store, sweep, tasks, signal),
    openDisks: async () => (await import('./workspace/disks.ts')).workspaceDisks(site),
    locate: async (path, signal) => (await import('./workspace/locate.ts')).locateInWorkspace(site, path, signal),
    readEndNote: async (job, signal) => (site.hasApi ? readEndNote(site.namespace, job, signal) : undefined),
    async release(job) {
      if (!job.spec.pod?.keep) return deleteObjects(site, job);
      await endHolds(site.access, (await site.access.podsOf(job.id)).filter(isRunning));
    },
    async remove(jobs, guard) {
      for (const job of jobs) if (!job.released || job.spec.pod?.keep) await deleteObjects(site, job);
      const owner = await site.owner();
      await Promise.all([site.launcher.deleteOrphans?.(), owner && deleteOldEndNotes(site.namespace, owner)]);
      await site.store.remove(jobs, guard);
    },
  };
}

export async function deleteObjects(site: Site, job: Run & Losses): Promise<void> {
  // A machine that has not got the results must not put its note in the place of the one that has.
  const noting = site.hasApi && !job.lostResults && writeEndNote(site.namespace, job, true);
  await Promise.all([noting, site.launcher.delete(job), site.launcher.deleteCompanions(job)]);
  await deleteClaims(site, job);
}

/** `gc` passes over a job that never ran, so its folder would keep its packs for good. */
export async function removeUnusedFolder({ cluster, workspace, unsent }: Site, job: Submission): Promise<void> {
  if (routeOf(cluster, job) !== 'workspace' || unsent.has(job.id)) return;
  await withdrawJob(workspace.access.root(job), job).catch((error) => {
    if (!isKind(error, 'cluster')) throw error;
  });
}
