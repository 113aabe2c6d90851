import type { JobRecord } from '../../model/record.ts';
import { keepsFiles } from '../../model/workspace.ts';
import { isLocked, tryLock } from '../../system/lock.ts';
import { sleep } from '../../system/time.ts';
import type { Context } from '../context.ts';
import { attachedLock, fetchLock } from '../locks.ts';

/** A keeper that has been suspended must not hold up a command. */
const YIELD_MS = 5000;

/** Has the job's keeper stand by while this process follows or downloads it. `work` gets the record as it is then. */
export async function whileAttached<T>(
  context: Context,
  record: JobRecord,
  work: (record: JobRecord) => Promise<T>,
): Promise<T> {
  const hasNoKeeper = keepsFiles(record.cluster) && !record.spec.autoPull;
  // The other tasks of a sweep still need the keeper.
  if (hasNoKeeper || record.task !== undefined) return work(record);
  const lock = tryLock(attachedLock(context, record));
  try {
    const deadline = performance.now() + YIELD_MS;
    while (isLocked(fetchLock(context, record)) && performance.now() < deadline) await sleep(20, context.signal);
    return await work(context.ledger.reread(record));
  } finally {
    lock?.release();
  }
}
