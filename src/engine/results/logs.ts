import { usageError } from '../../errors.ts';
import { checkRank, isSpread, rankFilter } from '../../model/ranks.ts';
import { isRun, type JobRecord, type RunRecord } from '../../model/record.ts';
import { taskIds } from '../../model/sweep.ts';
import { isSweep } from '../../model/tasks.ts';
import type { Context } from '../context.ts';
import { caughtUp, decided } from '../current.ts';
import { drainLog, retrying } from '../follow.ts';
import { followJob } from '../follow-job.ts';
import { type Job, toJob } from '../job.ts';
import { lastRunOr } from '../race/entrants.ts';
import { refresh } from '../reconcile/observe.ts';
import { drainOrReplayLog, isLogDownloaded, OUTAGE } from './fetch.ts';
import { logCopyBytes, type OnLog, replayLogCopy } from './log-copy.ts';
import { removedError } from './removed.ts';
import { endedTasks, readTaskLogs } from './sweep.ts';

export interface LogsRequest {
  onLog: OnLog;
  /** Go on until the job is over. */
  follow?: boolean;
  /** Only this rank's lines, without their labels. */
  rank?: number;
  onChange?: (job: Job) => void;
}

export async function logsOf(context: Context, found: JobRecord, options: LogsRequest): Promise<Job> {
  const start = options.follow
    ? await decided(context, found, options.onChange)
    : lastRunOr(context.ledger, await caughtUp(context, found));
  if (!isRun(start)) return toJob(context.ledger, start);
  if (isSweep(start)) return toJob(context.ledger, await sweepLogs(context, start, options));
  const onLog = forRank(start, options);
  if (isLogDownloaded(start) || (start.removed && (!start.placement || start.logHomeBytes === 0))) {
    await replayLogCopy(start, start.logHomeBytes ?? logCopyBytes(start) ?? 0, onLog);
    return toJob(context.ledger, start);
  }
  if (start.removed) throw removedError(start);
  const backend = await context.backend(start.cluster);
  const sink = {
    offset: 0,
    async write(chunk: Buffer): Promise<void> {
      sink.offset += chunk.length;
      await onLog(chunk);
    },
  };
  if (!options.follow) {
    await Promise.all([
      drainLog(context, backend, start, sink),
      refresh(context, [start], start.cluster.pollSeconds * 1000),
    ]);
    return toJob(context.ledger, context.ledger.reread(start));
  }
  const record = await followJob(context, start, sink, options.onChange);
  const last = await context.backend(record.cluster);
  await retrying(context, OUTAGE, () => drainOrReplayLog(context, last, record, sink));
  return toJob(context.ledger, record);
}

async function sweepLogs(
  context: Context,
  start: RunRecord,
  { follow, rank, onLog, onChange }: LogsRequest,
): Promise<RunRecord> {
  if (rank !== undefined)
    throw usageError('--rank is for one task of a sweep.', `Name one, as in ${start.id}.${taskIds(start.spec)[0]}`);
  const backend = await context.backend(start.cluster);
  if (follow) {
    const tell = (changed: RunRecord) => onChange?.(toJob(context.ledger, changed));
    for await (const { sweep, tasks } of endedTasks(context, start, tell))
      await readTaskLogs(context, backend, sweep, tasks, onLog);
    return context.ledger.reread(start);
  }
  await refresh(context, [start]);
  const sweep = context.ledger.reread(start);
  await readTaskLogs(context, backend, sweep, [...taskIds(sweep.spec)], onLog);
  return sweep;
}

function forRank(record: RunRecord, { rank, onLog }: LogsRequest): OnLog {
  if (rank !== undefined) checkRank(record, rank);
  if (rank === undefined || !isSpread(record)) return onLog;
  const filter = rankFilter(rank);
  return (chunk) => {
    const kept = filter(chunk);
    return kept.length ? onLog(kept) : undefined;
  };
}
