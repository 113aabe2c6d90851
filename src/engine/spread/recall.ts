import { isKind } from '../../errors.ts';
import type { RunRecord, SpreadRecord } from '../../model/record.ts';
import { formatRanges, parseRanges } from '../../text/ranges.ts';
import type { Context } from '../context.ts';

/** Asks a shard's cluster for the tasks that its recall names, and frees those that it gives. */
export async function recall(context: Context, known: SpreadRecord, id: string): Promise<void> {
  const { ledger } = context;
  // With two at it, one might close the recall while the other takes back a task, and dies.
  await context.lock('send', id).hold(async () => {
    const sweep = ledger.reread(known);
    const shard = sweep.spread.shards.find((each) => each.id === id);
    if (!shard?.recall) return;
    const asked = shard.recall.tasks;
    const run = ledger.related(sweep, shard) as RunRecord;
    const { scheduler } = await context.backend(run.cluster);
    const answer = scheduler.takeBack?.(run, parseRanges(asked), context.signal).catch((error) => {
      // A cluster that answers and cannot do it must not hold up other moves. A query shows any task that did leave.
      if (!isKind(error, 'cluster', 'rejected', 'usage')) throw error;
      context.note(error.message);
      return [];
    });
    const given = new Set(await answer);
    const tasks = parseRanges(asked).filter((task) => given.has(task));
    await ledger.apply(run, { type: 'taken-back', tasks });
    await ledger.apply(sweep, { type: 'recall-answered', id, asked, taken: formatRanges(tasks) });
  }, context.signal);
}
