import type { Run } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import { isSweep, sweepIdOf } from '../../model/tasks.ts';
import { sleep } from '../../system/time.ts';
import { stopPods } from './control.ts';
import { hasNeverRun } from './never-ran.ts';
import { isRunning, mayHaveStarted, type Pod, startOf } from './objects.ts';
import { verdictOfRanks } from './ranks/verdict.ts';
import { writeEndNote } from './records.ts';
import type { Site } from './site.ts';
import { cancelSweep, cancelTasks } from './sweeps/cancel.ts';
import { deleteClaims } from './workspace/claims.ts';

const STOP_TRIES = 3;
const STOP_PAUSE_MS = 500;

/** Stops jobs, sweeps and tasks. Only the latter two need the API. */
export async function cancelJobs(site: Site, jobs: Run[]): Promise<void> {
  const tasks = jobs.filter(({ task }) => task !== undefined);
  for (const id of new Set(tasks.map((task) => sweepIdOf(task.id)))) {
    const own = tasks.filter((task) => sweepIdOf(task.id) === id);
    await cancelTasks(site, own);
  }
  for (const job of jobs.filter(({ task }) => task === undefined)) {
    const noting = site.hasApi && writeEndNote(site.namespace, job, false);
    const [wasWaiting] = await Promise.all([isWaitingForItsFirstPod(site, job), noting]);
    await (isSweep(job) ? cancelSweep(site, job) : cancelJob(site, job));
    if (wasWaiting && !(await site.access.podsOf(job.id)).some(isPastWaiting)) await deleteClaims(site, job);
  }
}

async function cancelJob(site: Site, job: Run): Promise<void> {
  const { access, launcher, store } = site;
  let outcome = await stopFromWithin(site, job);
  // Deleting a pod can take its outputs, and an exec can fail for a moment, or after it has done its work.
  for (let tries = 1; outcome === 'unreached' && tries < STOP_TRIES; tries++) {
    await sleep(STOP_PAUSE_MS);
    outcome = await stopFromWithin(site, job);
  }
  if (outcome === 'stopped') return;
  if (!store.keepsFiles) await store.settle(job, { ...job.status, state: 'cancelled' }, await access.podsOf(job.id));
  await launcher.delete(job);
}

async function stopFromWithin({ access, store }: Site, job: Run): Promise<'stopped' | 'unreached' | 'idle'> {
  const pods = await access.podsOf(job.id);
  // Read once, as another process may copy a pod's exit record at any moment.
  const exits = new Map(pods.map((pod) => [pod, store.loggedExit(job, pod)]));
  // With no wait for late pods: a job that has failed is left to say so.
  const { status } = verdictOfRanks(job, pods, (pod) => exits.get(pod), Number.POSITIVE_INFINITY);
  if (status && isFinal(status.state)) return 'stopped';
  // One that holds the outputs of a failed attempt has no command left to stop, and would be retried.
  const running = pods.filter((pod) => isRunning(pod) && !exits.get(pod));
  if (!status || !running.length) return 'idle';
  return (await stopPods(access, running)) ? 'stopped' : 'unreached';
}

/** The volume of such a job is empty, and would only use up the quota. */
async function isWaitingForItsFirstPod(site: Site, record: Run): Promise<boolean> {
  const { cluster, access, launcher } = site;
  if (!cluster.autoWorkspace || record.status.startedAt) return false;
  const jobs = await launcher.list([record]);
  const [pods, workloads] = await Promise.all([access.podsOf(record.id), site.admissionOf(jobs)]);
  return !pods.some(isPastWaiting) && hasNeverRun(site, record, jobs[0], pods, workloads ? workloads[0] : 'hidden');
}

function isPastWaiting(pod: Pod): boolean {
  return Boolean(startOf(pod)) || mayHaveStarted(pod);
}
