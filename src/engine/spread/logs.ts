import { isSetback, usageError } from '../../errors.ts';
import type { RunRecord, SpreadRecord } from '../../model/record.ts';
import { readSpread, sentIn } from '../../model/shards.ts';
import { taskIds } from '../../model/sweep.ts';
import { parseRanges } from '../../text/ranges.ts';
import type { Context } from '../context.ts';
import { retrying } from '../follow.ts';
import { refresh } from '../reconcile/observe.ts';
import { OUTAGE } from '../results/fetch.ts';
import type { LogsRequest } from '../results/logs.ts';
import { endedTasks, readTaskLogs } from '../results/sweep.ts';
import { followShards } from './follow.ts';
import { oneAtATime } from './results.ts';

/** Gives the tasks' logs in their order; or to follow them, each as it ends. */
export async function spreadLogs(context: Context, start: SpreadRecord, request: LogsRequest): Promise<void> {
  const { follow, rank, onLog, onChange } = request;
  if (rank !== undefined)
    throw usageError('--rank is for one task of a sweep.', `Name one, as in ${start.id}.${taskIds(start.spec)[0]}`);
  const read = async (inner: Context, run: RunRecord, tasks: number[]): Promise<void> =>
    readTaskLogs(inner, await inner.backend(run.cluster), run, tasks, onLog);
  if (follow) {
    const printing = oneAtATime();
    return followShards(context, start, onChange, async (inner, run) => {
      for await (const { sweep, tasks } of endedTasks(inner, run, () => {}))
        await retrying(inner, OUTAGE, () => printing(() => read(inner, sweep, tasks)));
    });
  }
  await refresh(context, [start]);
  const stretches = readSpread(context.ledger, start).states.flatMap(({ shard, run }) =>
    run?.placement && sentIn(shard, run)
      ? sentIn(shard, run)
          .split(',')
          .map((range) => ({ run, tasks: parseRanges(range) }))
      : [],
  );
  // The logs of the other clusters come first, and then the failure.
  const failures = new Map<string, unknown>();
  for (const { run, tasks } of stretches.sort((a, b) => Number(a.tasks[0]) - Number(b.tasks[0])))
    if (!failures.has(run.id))
      await read(context, run, tasks).catch((error) => {
        if (!isSetback(error)) throw error;
        failures.set(run.id, error);
      });
  for (const failure of failures.values()) throw failure;
}
