import { isKind, SortieError, usageError } from '../../errors.ts';
import { cancel, type Job, status, type WinnerOptions, waitForWinner, waitUntilRunning } from '../../index.ts';
import { isFinal } from '../../model/status.ts';
import { parseDuration } from '../../text/units.ts';

/** A longer timer would fire at once. */
const LONGEST_WAIT_DAYS = 24;

export function readMaxWait(text: string): number {
  const seconds = parseDuration(text);
  if (seconds <= LONGEST_WAIT_DAYS * 86_400) return seconds;
  throw usageError(`--max-wait is ${text}, and can be ${LONGEST_WAIT_DAYS}d at most.`, 'Leave it out for no limit.');
}

/** The job once a race has its winner. A job with one target is given at once. */
export async function winnerOf(queued: Job, options: WinnerOptions): Promise<Job> {
  if (!queued.entrants.length) return queued;
  const job = await waitForWinner(queued.id, options);
  if (job.nativeId !== null) return job;
  throw startedNowhere(job);
}

/** Gives what `started` gives. If `seconds` run out first the jobs are cancelled, as they are on Ctrl-C. */
export async function awaitStart(
  seconds: number | undefined,
  queued: Job[],
  started: (options: WinnerOptions) => Promise<Job>,
  options: WinnerOptions,
): Promise<{ job: Job; isLate: boolean }> {
  const { signal: user, ...unstoppable } = options;
  const limit = seconds ? AbortSignal.timeout(Math.ceil(seconds * 1000)) : undefined;
  const signal = AbortSignal.any([user ?? [], limit ?? []].flat());
  try {
    return { job: await started({ ...options, signal }), isLate: false };
  } catch (error) {
    if (!isKind(error, 'interrupted')) throw error;
    const ids = queued.map(({ id }) => id);
    const [job = queued[0] as Job] = await cancel(ids, unstoppable);
    if (limit?.aborted && !user?.aborted) return { job, isLate: true };
    throw new SortieError('interrupted', cancelledText(job));
  }
}

export function cancelledText({ id, state, startedAt }: Job): string {
  if (!isFinal(state)) return `${id} is being cancelled. See: sortie status ${id}`;
  return startedAt ? `${id} had just started, and is now over (${state}).` : `${id} is withdrawn, and never ran.`;
}

export async function startOf({ id }: Job, options: WinnerOptions): Promise<Job> {
  try {
    return await waitUntilRunning(id, options);
  } catch (error) {
    if (!isKind(error, 'cluster')) throw error;
    // A short job is over before it is seen to run.
    const job = await status(id, { ...options, signal: undefined });
    if (!isFinal(job.state)) throw error;
    if (job.startedAt) return job;
    throw startedNowhere(job);
  }
}

function startedNowhere({ id, detail }: Job): SortieError {
  return new SortieError('rejected', `${id} started nowhere. ${detail ?? ''}`.trim(), `See: sortie why ${id}`);
}
