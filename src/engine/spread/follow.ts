import { isKind } from '../../errors.ts';
import type { JobRecord, RunRecord, SpreadRecord } from '../../model/record.ts';
import { isBetweenShards, ownedBy, readSpread } from '../../model/shards.ts';
import { isFinal } from '../../model/status.ts';
import { taskCount } from '../../model/sweep.ts';
import type { Context } from '../context.ts';
import { type Job, toJob } from '../job.ts';
import { poll, waitFor } from '../poll.ts';
import { conclude } from './conclude.ts';

/** Does `work` for each shard that a cluster has, as they come and side by side, until the sweep is over. */
export async function followShards(
  outer: Context,
  start: SpreadRecord,
  onChange: ((job: Job) => void) | undefined,
  work: (context: Context, run: RunRecord) => Promise<unknown>,
): Promise<void> {
  const { ledger } = outer;
  const failed = new AbortController();
  const context = outer.alsoStoppedBy(failed.signal);
  const works = new Map<string, { done: Promise<unknown>; stop: AbortController }>();
  let failure: unknown;
  let told: string | undefined;
  const begin = (run: RunRecord): void => {
    const stop = new AbortController();
    const done = work(context.alsoStoppedBy(stop.signal), run).catch((error) => {
      if (stop.signal.aborted && isKind(error, 'interrupted')) return;
      failure ??= error;
      failed.abort();
    });
    works.set(run.id, { done, stop });
  };
  const look = async (known: SpreadRecord): Promise<boolean> => {
    const { sweep, states } = readSpread(ledger, await conclude(context, known));
    const runs = states.flatMap(({ run }) => run ?? []);
    for (const run of runs) if (run.placement && !works.has(run.id)) begin(run);
    const news = JSON.stringify([
      [sweep.status.detail, sweep.spread.loose, sweep.spread.lanes.map(({ refusal, needs }) => refusal?.kind ?? needs)],
      runs.map(({ status, staleBecause }) => [status.detail, staleBecause]),
    ]);
    if (news !== told) onChange?.(toJob(ledger, sweep));
    told = news;
    if (!isFinal(sweep.status.state)) return false;
    // Such a shard has no results, so it does not matter if its cluster is out of reach.
    for (const { shard, run } of states)
      if (!ownedBy(shard) && run && (run.staleBecause || !isFinal(run.status.state))) works.get(shard.id)?.stop.abort();
    return true;
  };
  try {
    await waitFor(context, start, look, { pauseMs: Math.max(250, taskCount(start.spec) / 100) });
  } catch (error) {
    failure ??= error;
    failed.abort();
  }
  await Promise.all([...works.values()].map(({ done }) => done));
  if (failure) throw failure;
}

/** Waits until a task of a sweep on several clusters has started or is over, and so can no longer move. */
export async function settledTask(
  context: Context,
  start: JobRecord,
  onChange?: (job: Job) => void,
): Promise<JobRecord> {
  const { ledger } = context;
  const read = (): JobRecord[] => [ledger.reread(start)];
  let told: string | undefined;
  for await (const [view = start] of poll(context, read, { freshness: () => (told ? 'interval' : undefined) })) {
    const { state, startedAt, detail } = view.status;
    if (isFinal(state) || (startedAt && !isBetweenShards(view))) return view;
    const news = JSON.stringify([view.id, state, detail, view.staleBecause]);
    if (news !== told) onChange?.(toJob(ledger, view));
    told = news;
  }
  return ledger.reread(start);
}
