import { join } from 'node:path';
import type { Observation } from '../../backends/backend.ts';
import { isKind, messageOf } from '../../errors.ts';
import { saveMetrics } from '../../ledger/metrics.ts';
import type { Cluster } from '../../model/cluster.ts';
import { needsQueries } from '../../model/needs.ts';
import { publicId } from '../../model/race.ts';
import type { JobRecord, RunRecord } from '../../model/record.ts';
import { shardsOf } from '../../model/shards.ts';
import { isFinal, type Status } from '../../model/status.ts';
import { readCache, writeAtomically } from '../../system/files.ts';
import { withEndNote } from '../adopt/end-notes.ts';
import { brokenDependency } from '../chain.ts';
import { type Context, clusterKey, groupByCluster } from '../context.ts';
import { concludeAny } from '../spread/conclude.ts';
import { owedForCancel, sendCancels, withdraw } from './cancel.ts';
import { isolatingFailures } from './isolate.ts';

const LONGEST_BACKOFF = 4;

/** How old an answer may be, in milliseconds; or the cluster's own `poll`. */
export type Freshness = number | 'interval';

/** When a cluster was last asked, by any process. */
interface LastQuery {
  at: number;
  failures: number;
}

/**
 * One round of reconciling for the clusters of these jobs: one query each for all of their open runs, unless some
 * process has a fresh answer; then the repairs, withdrawals and cancels that are owed. A failure makes jobs stale.
 * It gives false if it has asked a cluster and got no answer.
 */
export async function refresh(context: Context, records: JobRecord[], freshness: Freshness = 0): Promise<boolean> {
  const runs = records.flatMap((record) => (record.kind === 'spread' ? shardsOf(context.ledger, record) : record));
  const answers = await Promise.all(
    groupByCluster(runs.filter(needsQueries)).map(({ cluster }) =>
      refreshCluster(context, cluster, freshness === 'interval' ? cluster.pollSeconds * 1000 : freshness),
    ),
  );
  await concludeAny(context, records);
  return answers.every(Boolean);
}

async function refreshCluster(context: Context, cluster: Cluster, freshMs: number): Promise<boolean> {
  const { clock, ledger } = context;
  const key = clusterKey(cluster);
  const stampFile = join(context.places.home, 'cache', `query-${key}.json`);
  const asked = clock.now();
  const lastQuery = (): LastQuery => readCache<LastQuery>(stampFile) ?? { at: 0, failures: 0 };
  const isFresh = ({ at, failures }: LastQuery): boolean =>
    at <= clock.now() && at > asked - freshMs * Math.min(2 ** failures, LONGEST_BACKOFF);
  if (isFresh(lastQuery())) return true;

  // Only its sender can tell whether such a run is accepted: Slurm lists some jobs that it has refused.
  const isBeingSent = ({ id, placement }: RunRecord): boolean =>
    !placement && Boolean(context.lock('send', id).holder());
  return context.lock('query', key).takeTurn(async () => {
    const last = lastQuery();
    if (isFresh(last)) return true;
    const at = clock.now();
    const runs = ledger.open().filter((run) => clusterKey(run.cluster) === key && !isBeingSent(run));
    const answered = runs.length === 0 || (await observeAll(context, cluster, runs));
    writeAtomically(stampFile, JSON.stringify({ at, failures: answered ? 0 : last.failures + 1 }));
    return answered;
  }, context.signal);
}

/** Gives whether the cluster answered. A failure makes stale only the runs that it concerns. */
async function observeAll(context: Context, cluster: Cluster, runs: RunRecord[]): Promise<boolean> {
  const askedAt = context.clock.time();
  const observations: [RunRecord, Observation][] = [];
  const failures = await isolatingFailures(runs, async (some) => {
    const seen = await (await context.backend(cluster)).scheduler.observe(some, context.signal);
    for (const [index, run] of some.entries()) observations.push([run, seen[index] as Observation]);
  });
  const updated: RunRecord[] = [];
  for (const [run, seen] of observations)
    failures.push(
      ...(await isolatingFailures([run], async () => void updated.push(await takeIn(context, run, seen, askedAt)))),
    );
  const owing = updated.filter((run) => owedForCancel(run) === 'cancel');
  failures.push(...(await isolatingFailures(owing, (some) => sendCancels(context, some))));

  for (const { items, error } of failures) {
    const because = isKind(error, 'login') ? `${error.message} ${error.hint}` : messageOf(error);
    for (const run of items) await context.ledger.apply(run, { type: 'stale', because });
  }
  return observations.some(([, { staleBecause }]) => !staleBecause);
}

/** The repair comes first, as a run that is recorded as over is not asked about again. */
async function takeIn(context: Context, run: RunRecord, found: Observation, askedAt: string): Promise<RunRecord> {
  if (found.repair) context.log(`${run.id}: ${found.repair.what}`);
  const seen = (await found.repair?.run()) ?? found;
  const { placement, staleBecause, metrics = found.metrics } = seen;
  if (metrics?.length) saveMetrics(context.places.home, publicId(run), metrics);
  if (seen.absent && !isFinal(run.status.state)) return settleOrphan(context, run);
  const status = withCause(context, run, await withEndNote(context, run, seen.status));
  return context.ledger.applyIfNews(run, { type: 'observed', askedAt, status, placement, staleBecause });
}

/** A scheduler that has dropped a job for its dependency may only say that it is gone. */
function withCause({ ledger, clock }: Context, run: RunRecord, status: Status): Status {
  const { state, reason, startedAt, overSince, tasks } = status;
  const isDropped =
    state === 'cancelled' ||
    state === 'lost' ||
    reason === 'dependency' ||
    overSince ||
    tasks?.some((group) => group.overSince);
  const detail = run.after && isDropped && !startedAt && !run.cancelRequested && brokenDependency(ledger, run);
  return detail
    ? { state: 'failed', reason: 'dependency', attempt: 1, detail, endedAt: clock.time(), logBytes: 0 }
    : status;
}

/** A run that its sender never confirmed, and that the scheduler does not know. */
async function settleOrphan(context: Context, run: RunRecord): Promise<RunRecord> {
  const lock = context.lock('send', run.id).try();
  if (!lock) return run;
  try {
    const current = context.ledger.reread(run);
    // It may have been confirmed meanwhile, or be held again.
    const isSettled = (current.placement && !run.placement) || !needsQueries(current) || isFinal(current.status.state);
    return isSettled ? current : await withdraw(context, current);
  } finally {
    lock.release();
  }
}
