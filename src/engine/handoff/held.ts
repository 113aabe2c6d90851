import { FolderMissing } from '../../backends/backend.ts';
import { isKind, isSetback, SortieError } from '../../errors.ts';
import type { Progress } from '../../model/progress.ts';
import type { HeldRecord } from '../../model/record.ts';
import { backoff } from '../../system/time.ts';
import { formatBytes } from '../../text/format.ts';
import { stagingDetail } from '../chain.ts';
import { asStorageError, type Context } from '../context.ts';
import { stageHandoffs } from './index.ts';
import { stagedOrigins } from './origins.ts';

/** A failure on a cluster may pass, as when a pod is evicted. One that comes this often in a row will not. */
const MOST_FAILURES = 3;
const LOOK_FOR_CANCEL_MS = 250;
const FIRST_REPORT_MS = 2000;
const LONGEST_REPORT_PAUSE_MS = 30_000;

/**
 * Stages the files of a held job whose turn has come, and gives whether it may be sent. A failure that will not pass
 * ends the job. One to reach a cluster is thrown, and the job stays held.
 */
export async function stageHeld(outer: Context, held: HeldRecord): Promise<boolean> {
  const { ledger, clock } = outer;
  // What this keeper lacks to reach a cluster, the next may have.
  for (const { run } of stagedOrigins(ledger, held))
    if (!run.removed && !run.released) await (await outer.backend(run.cluster)).connection.connect(outer.signal);
  const over = new AbortController();
  const context = outer.alsoStoppedBy(over.signal).reportingTo({ onProgress: reporter(outer, held) });
  const isHeld = (): boolean => ledger.reread(held).kind === 'held';
  const watching = (async (): Promise<void> => {
    while (isHeld()) await clock.sleep(LOOK_FOR_CANCEL_MS, context.signal);
    over.abort();
  })().catch(() => {});
  try {
    if (!isHeld()) return false;
    await ledger.apply(held, { type: 'staged' });
    await ledger.apply(held, { type: 'waits', waitReason: 'dependency', detail: stagingDetail(ledger, held) });
    await ledger.apply(held, { type: 'staged', uses: await stageWithRetries(context, held) });
    return true;
  } catch (thrown) {
    const error = asStorageError(thrown) ?? thrown;
    if (!isHeld() && error instanceof SortieError) return false;
    if (!isSetback(error) || error.kind === 'unreachable' || error.kind === 'login') throw error;
    const detail = ['The files that it needs could not be brought to its cluster.', error.message, error.hint];
    await ledger.apply(held, { type: 'never-ran', reason: 'setup', detail: detail.filter(Boolean).join(' ') });
    return false;
  } finally {
    over.abort();
    await watching;
  }
}

async function stageWithRetries(context: Context, held: HeldRecord): Promise<string[]> {
  for (let failures = 1; ; failures++) {
    try {
      return await stageHandoffs(context, held);
    } catch (error) {
      if (!isKind(error, 'cluster') || error instanceof FolderMissing || failures === MOST_FAILURES) throw error;
      context.note(error.message);
      await context.clock.sleep(backoff(failures, 500, 10_000), context.signal);
    }
  }
}

/** Each report is a line for whoever waits for the job, so they come ever more seldom. */
function reporter({ ledger, clock }: Context, held: HeldRecord): (progress: Progress) => void {
  const start = clock.elapsed();
  let due = start + FIRST_REPORT_MS;
  return ({ bytes, total }) => {
    const now = clock.elapsed();
    if (now < due) return;
    due = now + Math.min(LONGEST_REPORT_PAUSE_MS, now - start);
    const amount = `${formatBytes(bytes)}${total ? ` of ${formatBytes(total)}` : ''}`;
    const detail = `${stagingDetail(ledger, held)} So far: ${amount}.`;
    ledger.apply(held, { type: 'waits', waitReason: 'dependency', detail }).catch(() => {});
  };
}
