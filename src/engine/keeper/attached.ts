import type { RunRecord } from '../../model/record.ts';
import { keepsFiles } from '../../model/workspace.ts';
import type { Context } from '../context.ts';

/** A keeper that has been suspended must not hold up a command. */
const YIELD_MS = 5000;

/** Has the keeper stand by while this process follows or downloads it. `work` gets the record as it is then. */
export async function whileAttached<T>(
  context: Context,
  record: RunRecord,
  work: (record: RunRecord) => Promise<T>,
): Promise<T> {
  const hasNoKeeper = keepsFiles(record.cluster) && !record.spec.autoPull;
  // The other tasks of a sweep still need the keeper.
  if (hasNoKeeper || record.task !== undefined) return work(record);
  const lock = context.lock('attached', record.id).try();
  try {
    const deadline = context.clock.elapsed() + YIELD_MS;
    while (context.lock('fetch', record.id).holder() && context.clock.elapsed() < deadline)
      await context.clock.sleep(20, context.signal);
    return await work(context.ledger.reread(record));
  } finally {
    lock?.release();
  }
}
