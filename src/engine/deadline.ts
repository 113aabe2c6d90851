import { isKind, SortieError } from '../errors.ts';
import { formatDuration } from '../text/format.ts';
import type { Context } from './context.ts';

/** Stops the work at the deadline, and counts the cluster as unreachable. It does not wait for the work to notice. */
export async function withDeadline<T>(
  context: Context,
  cluster: string,
  seconds: number,
  work: (context: Context) => Promise<T>,
  hint?: string,
): Promise<T> {
  const stop = new AbortController();
  const waited = seconds < 1 ? `${seconds}s` : formatDuration(seconds);
  const late = new SortieError('unreachable', `${cluster} gave no answer within ${waited}.`, hint);
  const expiry = new Promise<never>((_, reject) => stop.signal.addEventListener('abort', () => reject(late)));
  const timer = setTimeout(() => stop.abort(), Math.min(seconds * 1000, 2 ** 31 - 1));
  try {
    return await Promise.race([work(context.alsoStoppedBy(stop.signal)), expiry]);
  } catch (error) {
    throw stop.signal.aborted && isKind(error, 'interrupted') ? late : error;
  } finally {
    clearTimeout(timer);
    // After one request has failed, its fellows may still be under way.
    stop.abort();
  }
}
