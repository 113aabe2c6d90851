import { isRun, type JobRecord } from '../../model/record.ts';
import type { Context } from '../context.ts';
import { decided, withdrawalsSent } from '../current.ts';
import { fetchResults, type Listeners } from './fetch.ts';
import { fetchAcrossMoves } from './moved.ts';

/** Waits for a run, or for the one that a race or a held job comes to, and downloads its results. */
export async function waitForJob(context: Context, found: JobRecord, listeners: Listeners): Promise<JobRecord> {
  const start = await decided(context, found, listeners.onChange);
  const record = isRun(start)
    ? await (start.entrant?.moves ? fetchAcrossMoves : fetchResults)(context, start, listeners)
    : start;
  await withdrawalsSent(context, found);
  return record;
}
