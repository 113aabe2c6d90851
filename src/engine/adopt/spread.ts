import { isSetback } from '../../errors.ts';
import { ownedBy, type Reading } from '../../model/shards.ts';
import { tasksWhere } from '../../model/tasks.ts';
import { difference } from '../../text/range-sets.ts';
import { formatRanges, parseRanges } from '../../text/ranges.ts';
import type { Context } from '../context.ts';

/**
 * In a finished shard, a task that the submitting machine has taken back looks like one that was cancelled. Asking for
 * it again tells which, and changes nothing. It gives false if a cluster does not answer.
 */
export async function tellMovedFromCancelled(context: Context, { sweep, states }: Reading): Promise<boolean> {
  const { ledger, signal } = context;
  for (const { shard, run } of sweep.cancelRequested ? [] : states) {
    const open = new Set(parseRanges(difference(ownedBy(shard), sweep.spread.cancelledTasks)));
    const tasks = run
      ? tasksWhere(run, ({ state, startedAt }, task) => open.has(task) && state === 'cancelled' && !startedAt)
      : [];
    if (!run || !tasks.length) continue;
    try {
      const taken = formatRanges(
        (await (await context.backend(run.cluster)).scheduler.takeBack?.(run, tasks, signal)) ?? [],
      );
      const asked = formatRanges(tasks);
      await ledger.apply(sweep, { type: 'recall-answered', id: shard.id, asked, taken });
      await ledger.apply(sweep, { type: 'cancel-requested', tasks: parseRanges(difference(asked, taken)) });
    } catch (error) {
      if (!isSetback(error)) throw error;
      return false;
    }
  }
  return true;
}
