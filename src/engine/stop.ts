import { isSetback, SortieError, usageError } from '../errors.ts';
import { isRun, type JobRecord } from '../model/record.ts';
import { spreadOf } from '../model/shards.ts';
import { isFinal } from '../model/status.ts';
import { sweepIdOf } from '../model/tasks.ts';
import { groupBy } from '../text/groups.ts';
import { type Context, groupByCluster } from './context.ts';
import { poll } from './poll.ts';
import { sendCancels } from './reconcile/cancel.ts';
import { stopSpread } from './spread/stop.ts';

/** Slurm gives a job 30 seconds between TERM and KILL by default. */
const CONFIRM_MS = 45_000;

/** Records a cancel for each job or task, tells the clusters, and waits a bounded time to see them end. */
export async function stop(context: Context, records: JobRecord[]): Promise<void> {
  const wholeOf = (record: JobRecord): JobRecord | undefined =>
    record.kind === 'spread' ? record : spreadOf(context.ledger, record);
  const bySweep = groupBy(records, (record) => (record.kind === 'spread' ? record.id : record.shard?.id));
  const outcomes = await Promise.allSettled(
    [...bySweep.values()].map(async (parts) => {
      const sweep = wholeOf(parts[0]);
      if (sweep?.kind !== 'spread') return stopRuns(context, parts);
      await stopSpread(context, sweep, tasksAmong(parts), CONFIRM_MS).catch((error) => {
        throw withRetryHint(error);
      });
    }),
  );
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
}

async function stopRuns(context: Context, records: JobRecord[]): Promise<void> {
  const { ledger } = context;
  const unsent = records.filter(isRun).find((run) => run.task !== undefined && !run.placement && !isOver(run));
  if (unsent) {
    const id = sweepIdOf(unsent.id);
    throw usageError(
      `${id} is not on its cluster yet, so one task cannot be cancelled.`,
      `Try again once it is, or cancel all of it: sortie cancel ${id}`,
    );
  }
  const byJob = groupBy(records, ({ id }) => sweepIdOf(id));
  const wholes: JobRecord[] = [];
  for (const [id, parts] of byJob) {
    const whole = ledger.reread({ ...parts[0], id, task: undefined });
    wholes.push(await ledger.apply(whole, { type: 'cancel-requested', tasks: tasksAmong(parts) }));
  }
  const outcomes = await Promise.allSettled(
    groupByCluster(wholes.filter(isRun)).map(async ({ records: runs }) => {
      await sendCancels(context, runs);
      const own = runs.flatMap(({ id }) => byJob.get(id) ?? []);
      const polling = { freshness: (waitedMs: number) => Math.min(waitedMs / 2, 3000), timeoutMs: CONFIRM_MS };
      for await (const now of poll(context, () => ledger.rereadAll(own), polling)) if (now.every(isOver)) break;
    }),
  );
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw withRetryHint(outcome.reason);
}

/** `undefined` if one of them is the whole. */
function tasksAmong(parts: JobRecord[]): number[] | undefined {
  return parts.every(({ task }) => task !== undefined) ? parts.map(({ task }) => task as number) : undefined;
}

function isOver({ status }: JobRecord): boolean {
  return isFinal(status.state);
}

function withRetryHint(error: unknown): unknown {
  if (!isSetback(error)) return error;
  const hint = `The cancel is on record: the next \`sortie ls\` that reaches the cluster sends it. ${error.hint ?? ''}`;
  return new SortieError(error.kind, error.message, hint.trim(), { cause: error });
}
