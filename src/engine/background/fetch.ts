import { existsSync } from 'node:fs';
import { isKind, SortieError, systemCode } from '../../errors.ts';
import type { JobRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { needsFetching } from '../../model/tending.ts';
import { isLocked, withLock } from '../../system/lock.ts';
import { backoff, sleep, throwIfInterrupted } from '../../system/time.ts';
import type { Context } from '../context.ts';
import { attachedLock, fetchLock, keeperLock, senderLock } from '../locks.ts';
import { fetchResults } from '../results/bring-home.ts';

const TICK_MS = 100;
/** With the pauses between them, about as long as a pod holds its outputs. */
const MOST_FAILURES_AFTER_THE_END = 15;

/** Follows a job, and downloads its log and files as it ends, unless a command does. */
export async function fetchInBackground(context: Context, start: JobRecord, isReplacement: boolean): Promise<void> {
  const { ledger } = context;
  // The lock goes with the state folder.
  const isDismissed = (): boolean => !existsSync(keeperLock(context, start));
  const isInOtherHands = (): boolean => isLocked(attachedLock(context, start)) || isLocked(senderLock(context, start));
  // The next command may have the login or the PATH that this one lacked.
  if (isReplacement && !(await canLogIn(context, start))) return;

  for (let failures = 0, notBefore = 0; !isDismissed(); await sleep(TICK_MS)) {
    if (isInOtherHands() || performance.now() < notBefore) continue;
    const record = ledger.related(start, start);
    if (!record || !needsFetching(record)) return;
    try {
      await withLock(fetchLock(context, record), () =>
        fetchUntil(context, record, () => isInOtherHands() || isDismissed()),
      );
    } catch (error) {
      if (isKind(error, 'interrupted')) continue;
      if (!(error instanceof SortieError || systemCode(error))) throw error;
      notBefore = performance.now() + backoff(failures++, 1000, 60_000);
      if (failures < MOST_FAILURES_AFTER_THE_END || !isFinal(ledger.reread(record).status.state)) continue;
    }
    // What did not come now is left to `wait` and `pull`, which can say why.
    if (!isDismissed()) await ledger.update(record, () => ({ fetchesInBackground: undefined }));
    return;
  }
}

async function fetchUntil(context: Context, record: JobRecord, mustStop: () => boolean): Promise<void> {
  const stop = new AbortController();
  const check = (): void => void (mustStop() && stop.abort());
  const watchdog = setInterval(check, TICK_MS);
  try {
    // A command may have attached before it could see the lock.
    check();
    throwIfInterrupted(stop.signal);
    await fetchResults(context.alsoStoppedBy(stop.signal), record, {});
  } finally {
    clearInterval(watchdog);
  }
}

async function canLogIn(context: Context, { cluster }: JobRecord): Promise<boolean> {
  try {
    await (await context.backend(cluster)).connection.connect();
    return true;
  } catch (error) {
    if (!(error instanceof SortieError)) throw error;
    return !isKind(error, 'login', 'usage');
  }
}
