import { SortieError } from '../job/errors.ts';
import type { JobRecord } from '../job/record.ts';
import { isFinal } from '../job/status.ts';
import { backoff, sleep } from '../system/time.ts';
import { type Context, groupByCluster } from './context.ts';
import { refresh, sendCancels, withdraw } from './refresh.ts';
import { neverRan } from './transitions.ts';

/** Slurm gives a job 30 seconds between TERM and KILL by default. */
const CONFIRM_MS = 45_000;

/** Records a cancel for each job or task, tells the clusters, and waits a bounded time to see them end. */
export async function stop(context: Context, records: JobRecord[]): Promise<void> {
  const mark = (current: JobRecord): Partial<JobRecord> => {
    if (isOver(current)) return {};
    if (!current.isHeld || current.task !== undefined) return { cancelRequested: true };
    return { cancelRequested: true, ...neverRan({ ...current, cancelRequested: true }, '') };
  };
  for (const record of records) await context.ledger.update(record, mark);
  // Read again, so that tasks of one sweep know of one another's cancels.
  const open = records.map((record) => context.ledger.reread(record)).filter((record) => !isOver(record));
  const sent = open.filter(({ placement, task }) => placement || task === undefined);
  const outcomes = await Promise.allSettled(
    groupByCluster(sent).map((group) => stopOnOneCluster(context, group.records)),
  );
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw withRetryHint(outcome.reason);
}

async function stopOnOneCluster(context: Context, records: JobRecord[]): Promise<void> {
  const backend = await context.backend((records[0] as JobRecord).cluster);
  const placed: JobRecord[] = [];
  for (const record of records) placed.push(record.placement ? record : await withdraw(context, backend, record));
  await sendCancels(context, backend, placed);
  const deadline = Date.now() + CONFIRM_MS;
  for (let tries = 0; Date.now() < deadline; await sleep(backoff(tries++, 300, 4000), context.signal)) {
    await refresh(context, placed);
    if (placed.every((record) => isOver(context.ledger.reread(record)))) break;
  }
}

function isOver({ status }: JobRecord): boolean {
  return isFinal(status.state);
}

function withRetryHint(error: unknown): unknown {
  if (!(error instanceof SortieError) || error.kind === 'interrupted') return error;
  const hint = `The cancel is on record: the next \`sortie ls\` that reaches the cluster sends it. ${error.hint ?? ''}`;
  return new SortieError(error.kind, error.message, hint.trim(), { cause: error });
}
