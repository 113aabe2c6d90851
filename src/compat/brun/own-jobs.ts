import { type Job, type ListOptions, list } from '../../index.ts';
import { usageError } from '../../job/errors.ts';
import { nearest } from '../../job/suggest.ts';
import type { Invocation } from '../front-end.ts';
import { siteOf } from './site.ts';

/** This user's jobs whose object has the job's own name, as brun's do, oldest first. Nobody else's job is ever among them. */
export async function ownJobs(options: Invocation['options'], more: ListOptions = {}): Promise<Job[]> {
  const { cluster } = siteOf(options);
  const jobs = await list({ ...options, ...more, all: true });
  return jobs.filter((job) => job.cluster === cluster && job.nativeName === job.name);
}

/** The jobs that `NAME`, `KIND/NAME` or an id stands for. With no word, all that have not been deleted. */
export function choose(jobs: Job[], words: string[]): Job[] {
  if (!words.length) return jobs.filter(({ removed }) => !removed);
  const named = words.map((word) => {
    const wanted = word.replace(/^jobs?(\.batch)?\//, '');
    const same = jobs.filter(({ name, id }) => wanted === name || wanted === id);
    const job = same.findLast(({ removed }) => !removed) ?? same.at(-1);
    if (job) return job;
    const close = nearest(
      wanted,
      jobs.map(({ name }) => name),
    );
    throw usageError(
      `You have no job ${word}.`,
      close ? `Did you mean ${close}?` : 'bjobs lists those that were submitted from here. For any other, use oc.',
    );
  });
  return [...new Set(named)];
}
