import { isKind, isSetback } from '../../errors.ts';
import { type Job, type ListOptions, list, pull, status } from '../../index.ts';
import type { Invocation } from '../front-end.ts';
import { siteOf } from './site.ts';
import type { Tool } from './variables.ts';

/** A command that is about something else waits no longer for a download. The job's keeper then goes on with it. */
const PATIENCE_MS = 60_000;

/**
 * The jobs that brun submitted from this state folder, oldest first. It first fetches the results that no keeper has,
 * as when the workbench was off.
 */
export async function ownJobs(options: Invocation['options'], more: ListOptions = {}): Promise<Job[]> {
  const { cluster } = siteOf(options);
  const jobs = await list({ ...options, ...more, all: true });
  const own = jobs.filter((job) => job.cluster === cluster && job.nativeName === job.name);
  return Promise.all(own.map((job) => (awaitsResults(job) ? fetchResults(job, options) : job)));
}

/** For a tool that has no use for the list of jobs. */
export function thenFetching(tool: Tool): Tool {
  return async (invocation, variables) => {
    const outcome = await tool(invocation, variables);
    await ownJobs(invocation.options, { relaxed: true });
    return outcome;
  };
}

/** Whether it is over, and what it wrote is still only on the cluster. */
export function awaitsResults({ exitCode, state, startedAt, collected, removed, lostResults }: Job): boolean {
  const hasRun = startedAt !== null || state === 'succeeded' || state === 'lost';
  return exitCode !== null && hasRun && !collected && !removed && !lostResults;
}

async function fetchResults({ id, name }: Job, options: Invocation['options']): Promise<Job> {
  const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), options.signal ?? []].flat());
  try {
    await pull(id, { ...options, signal, onNote: (note) => options.onNote?.(`${name}: ${note}`) });
  } catch (error) {
    const isSlow = isKind(error, 'interrupted') && !options.signal?.aborted;
    if (!isSlow && !isSetback(error)) throw error;
    options.onNote?.(`The results of ${name} are not here yet.${isSlow ? '' : ` ${(error as Error).message}`}`);
  }
  return status(id, options);
}
