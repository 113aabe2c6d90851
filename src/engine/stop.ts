import { isSetback, SortieError, usageError } from '../errors.ts';
import type { JobRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { firstUnsent, sweepIdOf, withTasks } from '../model/tasks.ts';
import { backoff, sleep } from '../system/time.ts';
import { type Context, groupByCluster } from './context.ts';
import { refresh } from './refresh.ts';
import { neverRan, strayDeadline } from './transitions.ts';
import { sendCancels, withdraw } from './withdraw.ts';

/** Slurm gives a job 30 seconds between TERM and KILL by default. */
const CONFIRM_MS = 45_000;

/** Records a cancel for each job or task, tells the clusters, and waits a bounded time to see them end. */
export async function stop(context: Context, records: JobRecord[]): Promise<void> {
  const unsent = records.find(
    ({ task, placement, status }) => task !== undefined && !placement && !isFinal(status.state),
  );
  if (unsent) {
    const id = sweepIdOf(unsent.id);
    throw usageError(
      `${id} is not on its cluster yet, so one task cannot be cancelled.`,
      `Try again once it is, or cancel all of it: sortie cancel ${id}`,
    );
  }
  const { ledger } = context;
  for (const id of new Set(records.map((record) => sweepIdOf(record.id)))) {
    const parts = records.filter((record) => sweepIdOf(record.id) === id);
    const whole = ledger.reread({ ...(parts[0] as JobRecord), id, task: undefined });
    await ledger.update(whole, (current) => (isOver(current) ? {} : cancelling(current, parts)));
  }
  const sent = ledger.rereadAll(records).filter((record) => !isOver(record));
  const outcomes = await Promise.allSettled(
    groupByCluster(sent).map((group) => stopOnOneCluster(context, group.records)),
  );
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw withRetryHint(outcome.reason);
}

/** `parts` is the job itself, or some of its tasks. */
function cancelling(current: JobRecord, parts: JobRecord[]): Partial<JobRecord> {
  const tasks = parts.flatMap(({ task }) => task ?? []);
  if (tasks.length === parts.length)
    return { cancelledTasks: withTasks(current.cancelledTasks, tasks), areTaskCancelsSent: false };
  // An array that is on its way may turn up in the queue after the sweep has ended.
  const strays = firstUnsent(current) !== undefined && { straysUntil: strayDeadline() };
  return {
    cancelRequested: true,
    ...strays,
    ...(current.isHeld && neverRan({ ...current, cancelRequested: true }, '')),
  };
}

async function stopOnOneCluster(context: Context, records: JobRecord[]): Promise<void> {
  const backend = await context.backend((records[0] as JobRecord).cluster);
  const placed: JobRecord[] = [];
  for (const record of records) placed.push(record.placement ? record : await withdraw(context, backend, record));
  await sendCancels(context, backend, placed);
  const deadline = performance.now() + CONFIRM_MS;
  for (let tries = 0; performance.now() < deadline; await sleep(backoff(tries++, 300, 4000), context.signal)) {
    await refresh(context, placed);
    if (context.ledger.rereadAll(placed).every(isOver)) break;
  }
}

function isOver({ status }: JobRecord): boolean {
  return isFinal(status.state);
}

function withRetryHint(error: unknown): unknown {
  if (!isSetback(error)) return error;
  const hint = `The cancel is on record: the next \`sortie ls\` that reaches the cluster sends it. ${error.hint ?? ''}`;
  return new SortieError(error.kind, error.message, hint.trim(), { cause: error });
}
