import { isSetback } from '../../errors.ts';
import { cancel, gc, type Job, type Options, pull, status } from '../../index.ts';

export interface Deletion {
  job: Job;
  /** Set if the Job is still on the cluster. */
  keptBecause?: string;
}

/** Stops jobs and takes them off their cluster, each only once all that it wrote has been downloaded. */
export async function deleteJobs(jobs: Job[], options: Options): Promise<Deletion[]> {
  const unfinished = jobs.filter(({ exitCode }) => exitCode === null).map(({ id }) => id);
  const stopped = unfinished.length ? await cancel(unfinished, options) : [];
  const deletions: Deletion[] = [];
  for (const job of jobs) deletions.push(await download(stopped.find(({ id }) => id === job.id) ?? job, options));

  const ready = deletions.filter(({ job, keptBecause }) => !job.removed && !keptBecause);
  if (!ready.length) return deletions;
  // Results that have come are the user's to edit, move or remove.
  const { removed, kept, failed } = await gc({ ...options, ids: ready.map(({ job }) => job.id), forceIfPulled: true });
  for (const deletion of ready) {
    const isThis = ({ id }: { id: string }): boolean => id === deletion.job.id;
    const hold = kept.find(isThis);
    const why = hold ? `${hold.why}.${hold.fetch ? ` To fetch: ${hold.fetch}` : ''}` : failed[0]?.error;
    deletion.keptBecause = removed.some(isThis) ? undefined : why;
    deletion.job.removed = !deletion.keptBecause;
  }
  return deletions;
}

async function download(job: Job, options: Options): Promise<Deletion> {
  if (job.exitCode === null) return { job, keptBecause: 'it has been told to stop, and has not yet.' };
  const neverStarted = job.state === 'cancelled' && !job.startedAt;
  if (job.removed || job.collected || neverStarted) return { job };
  const giveUp = `sortie gc --force ${job.id}`;
  try {
    const [left] = (await pull(job.id, { ...options, all: true })).left;
    if (left) return { job, keptBecause: `${left.path} is not downloaded. To give it up: ${giveUp}` };
  } catch (error) {
    // One job's trouble must not keep the others, whose pods may hold GPUs.
    if (!isSetback(error)) throw error;
    return { job, keptBecause: `its results are not downloaded. ${error.message}\nTo give them up: ${giveUp}` };
  }
  return { job: await status(job.id, options) };
}
