import { join } from 'node:path';
import type { Backend, Observation } from '../backends/backend.ts';
import { isKind, messageOf } from '../errors.ts';
import { saveMetrics } from '../ledger/metrics.ts';
import type { Cluster } from '../model/cluster.ts';
import type { JobRecord } from '../model/record.ts';
import { taskRecords } from '../model/record.ts';
import type { Placement } from '../model/run.ts';
import { isFinal } from '../model/status.ts';
import { readCache, writeAtomically } from '../system/files.ts';
import { isLocked, takingTurns, tryLock } from '../system/lock.ts';
import { parseRanges } from '../text/ranges.ts';
import { brokenPromise } from './chain.ts';
import { type Context, clusterKey, groupByCluster } from './context.ts';
import { isolatingFailures } from './isolate.ts';
import { senderLock } from './locks.ts';
import { advance, strayDeadline } from './transitions.ts';
import { sendCancels, withdraw } from './withdraw.ts';

const LONGEST_BACKOFF = 4;

export type Freshness = number | 'interval';

/** When a cluster was last asked, by any process. */
interface LastQuery {
  at: number;
  failures: number;
}

/**
 * Brings the ledger up to date for the clusters of these jobs, with one query each for all of their open jobs,
 * unless some process has asked within `freshMs`, or its cluster's own interval. It also settles what dead processes left. A failure makes jobs stale.
 */
export async function refresh(context: Context, records: JobRecord[], freshMs: Freshness = 0): Promise<void> {
  const open = records.filter(
    ({ status, straysUntil, race, isHeld }) => !race && !isHeld && (!isFinal(status.state) || straysUntil),
  );
  await Promise.all(
    groupByCluster(open).map(({ cluster }) =>
      refreshCluster(context, cluster, freshMs === 'interval' ? cluster.pollSeconds * 1000 : freshMs),
    ),
  );
}

async function refreshCluster(context: Context, cluster: Cluster, freshMs: number): Promise<void> {
  const key = clusterKey(cluster);
  const stampFile = join(context.places.home, 'cache', `query-${key}.json`);
  const asked = Date.now();
  const lastQuery = (): LastQuery => readCache<LastQuery>(stampFile) ?? { at: 0, failures: 0 };
  const isFresh = ({ at, failures }: LastQuery): boolean =>
    at <= Date.now() && at > asked - freshMs * Math.min(2 ** failures, LONGEST_BACKOFF);
  if (isFresh(lastQuery())) return;

  const query = async (): Promise<void> => {
    const last = lastQuery();
    if (isFresh(last)) return;
    const at = Date.now();
    const records = context.ledger
      .open()
      .filter((record) => clusterKey(record.cluster) === key && !isBeingSent(context, record));
    const answered = records.length === 0 || (await observeAll(context, cluster, records));
    writeAtomically(stampFile, JSON.stringify({ at, failures: answered ? 0 : last.failures + 1 }));
  };
  await takingTurns(join(context.places.home, 'locks', `query-${key}`), query, context.signal);
}

/** Only its sender can tell whether such a job is accepted: Slurm lists some jobs that it has refused. */
function isBeingSent(context: Context, record: JobRecord): boolean {
  return !record.placement && isLocked(senderLock(context, record));
}

/** Gives whether the cluster answered. A failure makes stale only the jobs that it concerns. */
async function observeAll(context: Context, cluster: Cluster, records: JobRecord[]): Promise<boolean> {
  const backend = (): Promise<Backend> => context.backend(cluster);
  const asked = new Date().toISOString();
  const observations: [JobRecord, Observation][] = [];
  const failures = await isolatingFailures(records, async (some) => {
    const seen = await (await backend()).scheduler.observe(some, context.signal);
    for (const [index, record] of some.entries()) observations.push([record, seen[index] as Observation]);
  });
  const updated: JobRecord[] = [];
  for (const [record, first] of observations) {
    const takeIn = async (): Promise<void> => {
      const seen = (await first.repair?.run()) ?? first;
      if (seen.metrics?.length) saveMetrics(context.places.home, record.id, seen.metrics);
      const isOrphan = seen.absent && !isFinal(record.status.state);
      updated.push(
        await (isOrphan
          ? settleOrphan(context, await backend(), record)
          : apply(context, record, withCause(context, record, seen), asked)),
      );
    };
    failures.push(...(await isolatingFailures([record], takeIn)));
  }
  const cancel = async (some: JobRecord[]): Promise<void> =>
    sendCancels(context, await backend(), some.flatMap(unsentCancels));
  failures.push(
    ...(await isolatingFailures(
      updated.filter((record) => unsentCancels(record).length),
      cancel,
    )),
  );

  for (const { items, error } of failures) {
    const staleBecause = isKind(error, 'login') ? `${error.message} ${error.hint}` : messageOf(error);
    for (const record of items)
      await context.ledger.update(record, ({ status }) => (isFinal(status.state) ? {} : { staleBecause }));
  }
  return observations.some(([, { staleBecause }]) => !staleBecause);
}

/** The job or those of its tasks whose cancel the cluster has not been told of. */
function unsentCancels(record: JobRecord): JobRecord[] {
  if (record.cancelRequested) return record.cancelSent ? [] : [record];
  return record.areTaskCancelsSent === false ? parseRanges(record.cancelledTasks).map(taskRecords(record)) : [];
}

/** A scheduler that has dropped a job for its dependency may only say that it is gone. */
function withCause({ ledger }: Context, record: JobRecord, seen: Observation): Observation {
  const { state, reason, startedAt, overSince, tasks } = seen.status;
  const isDropped =
    state === 'cancelled' ||
    state === 'lost' ||
    reason === 'dependency' ||
    overSince ||
    tasks?.some((group) => group.overSince);
  const broken = record.after && isDropped && !startedAt && !record.cancelRequested && brokenPromise(ledger, record);
  return broken ? { ...seen, status: broken } : seen;
}

function apply(context: Context, record: JobRecord, seen: Observation, asked: string): Promise<JobRecord> | JobRecord {
  const change = (current: JobRecord): Partial<JobRecord> => ({
    staleBecause: isFinal(current.status.state) ? undefined : seen.staleBecause,
    ...advance(current, seen.status),
    ...(seen.placement && { placement: latestPlacement(current.placement, seen.placement) }),
    // The sender did not live to confirm it, and may have sent it twice.
    ...(seen.placement && !current.placement && { straysUntil: strayDeadline() }),
    ...(!seen.staleBecause && current.straysUntil && current.straysUntil < asked && { straysUntil: undefined }),
  });
  // Most jobs have not changed, and then cost no lock.
  const same = JSON.stringify({ ...record, ...change(record) }) === JSON.stringify(record);
  return same ? record : context.ledger.update(record, change);
}

/** More of a sweep may have been sent since the query began. */
function latestPlacement(known: Placement | undefined, seen: Placement): Placement {
  return (known?.arrays?.length ?? 0) > (seen.arrays?.length ?? 0) ? { ...seen, ...known } : { ...known, ...seen };
}

/** A job that its sender never confirmed, and that the scheduler does not know. */
async function settleOrphan(context: Context, backend: Backend, record: JobRecord): Promise<JobRecord> {
  const lock = tryLock(senderLock(context, record));
  if (!lock) return record;
  try {
    const current = context.ledger.reread(record);
    const confirmedMeanwhile = current.placement && !record.placement;
    return confirmedMeanwhile || isFinal(current.status.state) ? current : await withdraw(context, backend, current);
  } finally {
    lock.release();
  }
}
