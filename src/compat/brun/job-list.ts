import { isSetback, usageError } from '../../errors.ts';
import {
  gc,
  type Job,
  type ListedJob,
  type ListOptions,
  type NamespaceJobs,
  namespaceJobs,
  type SortieError,
} from '../../index.ts';
import { nearest } from '../../text/suggest.ts';
import type { Invocation } from '../front-end.ts';
import { ownJobs } from './own-jobs.ts';
import { siteOf } from './site.ts';

/** A job of this state folder, or any other Job of the namespace, such as one that the original submitted. */
export type Entry =
  | { name: string; own: Job; listed?: undefined }
  | { name: string; own?: undefined; listed: ListedJob; all: NamespaceJobs };

export interface JobList {
  /** What the namespace has, by name. */
  present: Entry[];
  /** This user's jobs that have been deleted or are in another namespace, oldest first. They can still be named. */
  past: Entry[];
  /** Why the namespace could not be listed. `present` then has only this user's jobs. */
  failure?: SortieError;
}

export async function listJobs(options: Invocation['options'], more: ListOptions = {}): Promise<JobList> {
  // In this order, a job that is over and is not listed has been deleted.
  const own = await ownJobs(options, more);
  const { all, listed, failure } = await listNamespace(options);
  const listedIds = new Set(listed.map(({ id }) => id));
  const elsewhere = new Set(all?.elsewhere);
  const isUnlisted = ({ id }: Job): boolean => all !== undefined && !listedIds.has(id);
  const isElsewhere = (job: Job): boolean => isUnlisted(job) && elsewhere.has(job.id);
  // After `oc delete job`, its volume would stay for ever.
  const deleted = own.filter((job) => job.collected && !job.removed && isUnlisted(job) && !isElsewhere(job));
  if (deleted.length) await gc({ ...options, ids: deleted.map(({ id }) => id), forceIfPulled: true });

  const isPast = (job: Job): boolean => job.removed || isElsewhere(job) || deleted.includes(job);
  const entryOf = (job: Job): Entry => ({ name: job.name, own: job });
  const ownIds = new Set<string | null>(own.map(({ id }) => id));
  const others = listed.flatMap((job) => (all && !ownIds.has(job.id) ? { name: job.name, listed: job, all } : []));
  return {
    present: [...own.filter((job) => !isPast(job)).map(entryOf), ...others].sort((a, b) => (a.name < b.name ? -1 : 1)),
    past: own.filter(isPast).map(entryOf),
    failure,
  };
}

/** The jobs that `NAME`, `KIND/NAME` or an id stands for. With no word, all that the namespace has. */
export function choose({ present, past, failure }: JobList, words: string[]): Entry[] {
  if (!words.length && failure) throw failure;
  if (!words.length) return present;
  const known = [...past, ...present];
  const named = words.map((word) => {
    const wanted = word.replace(/^jobs?(\.batch)?\//, '');
    const entry = known.findLast(({ name, own }) => wanted === name || wanted === own?.id);
    if (entry) return entry;
    if (wanted.includes('/')) throw usageError(`${word} is not a job.`, 'For any other kind of object, use oc.');
    const names = known.map(({ name }) => name);
    const close = nearest(wanted, names);
    throw failure ?? usageError(`There is no job ${word}.`, close ? `Did you mean ${close}?` : 'bjobs lists them.');
  });
  return [...new Set(named)];
}

async function listNamespace(
  options: Invocation['options'],
): Promise<{ all?: NamespaceJobs; listed: ListedJob[]; failure?: SortieError }> {
  const site = siteOf(options);
  try {
    const all = await namespaceJobs(site.cluster, site.options);
    return all ? { all, listed: await all.list() } : { listed: [] };
  } catch (error) {
    if (!isSetback(error)) throw error;
    return { listed: [], failure: error };
  }
}
