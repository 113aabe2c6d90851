import type { Run, Submission } from '../../model/run.ts';
import { formatBytes } from '../../text/format.ts';
import type { Scheduler } from '../backend.ts';
import { sendJob } from '../folder/send.ts';
import { totalBytes } from '../folder/upload.ts';
import { filesOf, placementOf, routeOf } from './bundle.ts';
import { cancelJobs } from './cancel.ts';
import { removeUnusedFolder } from './files.ts';
import { observeJobs } from './observe.ts';
import { planJob } from './plan.ts';
import { markAdopted, storeRecord } from './records.ts';
import type { Site } from './site.ts';
import { takeBack, withDequeueing } from './sweeps/control.ts';
import { adoptFirstClaims, deleteClaims } from './workspace/claims.ts';
import { hasVolumePerPod } from './workspace/layout.ts';
import { hasRunUnseen, makeVolume, preload } from './workspace/own-volume.ts';

/** A job's object has a fixed name, so creating it twice makes one. */
export function schedulerAt(site: Site): Scheduler {
  const { workspace, unsent } = site;
  /** The jobs whose large snapshot is on their own volume already. */
  const preloaded = new Set<string>();
  return {
    plan: (job) => planJob(site, job),
    observe: async (jobs, signal) =>
      (await observeJobs(site, jobs, signal)).map((seen, at) => withDequeueing(site, jobs[at] as Run, seen)),
    takeBack: (sweep, tasks, signal) => takeBack(site, sweep, tasks, signal),
    cancel: (jobs) => cancelJobs(site, jobs),
    isNameInUse: (job, signal) => site.launcher.isNameInUse(job, signal),
    discover: async (...call) => (await import('./discover.ts')).discover(site, ...call),
    markAdopted: (jobs, signal) => markAdopted(site.namespace, jobs, signal),

    async submit(given, secrets, watcher) {
      const { cluster, launcher } = site;
      unsent.add(given.id);
      const [owner] = await Promise.all([site.owner(watcher.signal), launcher.checkReferences(given, watcher.signal)]);
      const job = { ...given, owner };
      if (routeOf(cluster, job) === 'workspace') {
        // The pod makes the environment and reads the secrets, so the folder is sent without either.
        const bare: Submission = { ...job, spec: { ...job.spec, prepare: undefined, secretNames: [] } };
        await sendJob(workspace.access.root(job), { job: bare, secrets: {}, files: filesOf(cluster, job) }, watcher);
      }
      unsent.delete(job.id);
      const volume = cluster.autoWorkspace && (await makeVolume(site, job, watcher));
      if (await preload(workspace.access, job, watcher)) preloaded.add(job.id);
      const storing = owner && storeRecord(site.namespace, job, volume?.metadata, watcher);
      // A withdrawal must come after it.
      await launcher.create(job, secrets, watcher).finally(() => storing);
      // The job is accepted, whatever comes of this.
      if (hasVolumePerPod(cluster, job.spec))
        await adoptFirstClaims(site.namespace, job, watcher.signal).catch(() => {});
      return placementOf(cluster, job);
    },

    stillNeedsClient(job) {
      if (routeOf(site.cluster, job) !== 'stream' || preloaded.has(job.id)) return undefined;
      return `The folder (${formatBytes(totalBytes(job.snapshot?.packs ?? []))}) can only be sent to a running pod, so this waits for one.`;
    },

    /** A Job that is created after this has no Secret to start from. */
    async withdraw(job) {
      const { cluster, launcher } = site;
      const placement = placementOf(cluster, job);
      if (await launcher.exists(job)) return placement;
      await launcher.deleteCompanions(job);
      if (await launcher.exists(job)) return placement;
      if (cluster.autoWorkspace && !unsent.has(job.id) && (await hasRunUnseen(workspace.access, job))) return placement;
      await Promise.all([removeUnusedFolder(site, job), deleteClaims(site, job)]);
      return undefined;
    },
  };
}
