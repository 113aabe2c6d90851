import { isRun, type JobRecord } from '../../model/record.ts';
import { keepsFiles } from '../../model/workspace.ts';
import type { Context } from '../context.ts';
import { winnerOr } from '../race/entrants.ts';

/** Has the keeper download a job, or a race's winner, whose files last only as long as its pods. */
export async function fetchIfFleeting(context: Context, job: JobRecord): Promise<void> {
  const run = winnerOr(context.ledger, job);
  if (!isRun(run) || keepsFiles(run.cluster)) return;
  await context.briefKeeper([await context.ledger.apply(run, { type: 'background-fetch', isWanted: true })]);
}
