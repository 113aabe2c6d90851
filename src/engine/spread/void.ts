import type { RunRecord, SpreadRecord } from '../../model/record.ts';
import { isUndelivered } from '../../model/shards.ts';
import type { Shard } from '../../model/spread.ts';
import type { Context } from '../context.ts';

/** Frees the tasks of a shard that its cluster never got, once it is certain that none of them can start there. */
export async function voidShard(context: Context, known: SpreadRecord, id: string): Promise<void> {
  const { ledger } = context;
  const shard = known.spread.shards.find((each) => each.id === id) as Shard;
  // A sender adds the shard's record under this lock, and only if the shard still has its tasks.
  await context.lock('send', id).hold(async () => {
    const run = ledger.related(known, shard) as RunRecord | undefined;
    if (run && !isUndelivered({ shard, run })) return;
    // A refusal in unclear words, or a login that ran out half-way, does not rule out that a request turns up.
    const placement = run?.straysUntil && (await (await context.backend(run.cluster)).scheduler.withdraw(run));
    await ledger.apply(known, { type: placement ? 'shard-accepted' : 'shard-void', id });
  }, context.signal);
}
