import { type RunRecord, taskRecords } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { parseRanges } from '../../text/ranges.ts';
import type { Context } from '../context.ts';

/** What a cancel that is on record still takes. A run that is on its way is withdrawn, so that it cannot run when it arrives. */
export function owedForCancel(run: RunRecord): 'withdraw' | 'cancel' | undefined {
  const isOwed = run.cancelRequested ? !run.cancelSent : run.areTaskCancelsSent === false;
  if (!isOwed || isFinal(run.status.state)) return undefined;
  return run.placement ? 'cancel' : 'withdraw';
}

/** Tells one cluster of the cancels that these runs owe it, in one call. */
export async function sendCancels(context: Context, runs: RunRecord[]): Promise<void> {
  const placed: RunRecord[] = [];
  for (const run of runs) placed.push(owedForCancel(run) === 'withdraw' ? await withdraw(context, run) : run);
  const owing = placed.filter((run) => owedForCancel(run) === 'cancel');
  const live = owing
    .flatMap((run) => (run.cancelRequested ? run : parseRanges(run.cancelledTasks).map(taskRecords(run))))
    .filter(({ status, placement }) => placement && !isFinal(status.state));
  if (live[0]) await (await context.backend(live[0].cluster)).scheduler.cancel(live);
  for (const run of owing)
    await context.ledger.apply(run, {
      type: 'cancel-sent',
      tasks: run.cancelRequested ? undefined : run.cancelledTasks,
    });
}

export async function withdraw(context: Context, run: RunRecord): Promise<RunRecord> {
  const placement = await (await context.backend(run.cluster)).scheduler.withdraw(run);
  return context.ledger.apply(run, { type: 'withdrawn', placement });
}
