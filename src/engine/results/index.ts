import { type SortieError, usageError } from '../../errors.ts';
import { publicId } from '../../model/race.ts';
import { checkRank, isSpread, rankFilter } from '../../model/ranks.ts';
import { isRun, type JobRecord, type RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { taskIds } from '../../model/sweep.ts';
import { isSweep } from '../../model/tasks.ts';
import { type Context, type Options, withContext } from '../context.ts';
import { caughtUp, decided, withdrawalsSent } from '../current.ts';
import { drainLog, follow, retrying } from '../follow.ts';
import { type Job, toJob } from '../job.ts';
import { whileAttached } from '../keeper/attached.ts';
import { refresh } from '../reconcile/observe.ts';
import { collectOutputs } from './collect.ts';
import {
  drainOrReplayLog,
  fetchResults,
  finishLogCopy,
  isLogDownloaded,
  type Listeners,
  OUTAGE,
  type Pulled,
  releaseIfDownloaded,
} from './fetch.ts';
import { logCopyBytes, type OnLog, replayLogCopy, withLogCopy } from './log-copy.ts';
import { runOnPull } from './on-pull.ts';
import { filesDirOf, logNameOf, outputDirOf } from './output-dir.ts';
import { setAside } from './placing.ts';
import { endedTasks, readTaskLogs } from './sweep.ts';
import { checkLogCopy } from './verify.ts';

export interface WaitOptions extends Options, Listeners {}

export interface LogsOptions extends Options {
  onLog: OnLog;
  /** Go on until the job is over. */
  follow?: boolean;
  /** Only this rank's lines, without their labels. */
  rank?: number;
  onChange?: (job: Job) => void;
}

export interface PullOptions extends Options {
  /** Relative to the job's folder. With none, all outputs. */
  globs?: string[];
  /** All that the job wrote, outputs or not. A copy that has changed here is set aside, and fetched again. */
  all?: boolean;
}

/** Waits until a job is over, through any outage, and downloads its log and outputs. */
export function wait(id: string | undefined, options: WaitOptions = {}): Promise<Job> {
  return withContext(options, async (context) => {
    const found = context.find(id);
    const start = await decided(context, found, options.onChange);
    const record = start.kind === 'race' ? start : await fetchResults(context, start, options);
    await withdrawalsSent(context, found);
    return toJob(context.ledger, record);
  });
}

/** Gives a job's log from its start. It writes nothing into the project. */
export function logs(id: string | undefined, options: LogsOptions): Promise<Job> {
  return withContext(options, async (context) => {
    const found = context.find(id);
    const start = await (options.follow ? decided(context, found, options.onChange) : caughtUp(context, found));
    if (start.kind === 'race' || start.kind === 'held') return toJob(context.ledger, start);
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
    const record = await follow(context, start, sink, (changed) => options.onChange?.(toJob(context.ledger, changed)));
    await retrying(context, OUTAGE, () => drainOrReplayLog(context, backend, record, sink));
    return toJob(context.ledger, record);
  });
}

/** Fetches a job's log and outputs, also while it runs. It resumes, and skips what is already downloaded. */
export function pull(id: string | undefined, options: PullOptions = {}): Promise<Pulled> {
  return withContext(options, async (context) => {
    const found = await caughtUp(context, context.find(id));
    if (found.removed) throw removedError(found);
    if (found.kind === 'race' || found.kind === 'held')
      throw usageError(`${found.id} has not started, so there is nothing to fetch.`, `See: sortie why ${found.id}`);
    return whileAttached(context, found, () => pullStarted(context, found, options));
  });
}

async function pullStarted(context: Context, found: RunRecord, { globs, all: repairs }: PullOptions): Promise<Pulled> {
  await refresh(context, [found]);
  const record = context.ledger.reread(found);
  const backend = await context.backend(record.cluster);
  if (!isSweep(record)) {
    const isSpoiled =
      repairs && logCopyBytes(record) && (await checkLogCopy(backend, record, undefined, context.signal)) === 'changed';
    const name = logNameOf(record);
    if (isSpoiled) context.note(`You had changed ${name}. Your version is now ${setAside(outputDirOf(record), name)}.`);
    await withLogCopy(record, undefined, (sink) => finishLogCopy(context, backend, record, sink));
  }
  // Where no files are kept, a task's pod ends once it has been fetched.
  const takesAll = !backend.supports.keepsFiles || record.spec.autoPull !== undefined;
  const all = repairs || (takesAll && (isFinal(record.status.state) || isSweep(record)));
  const collected = await collectOutputs(context, backend, record, { globs, all, repairs });
  if (collected.lost) context.note(collected.lost);
  await runOnPull(context, await releaseIfDownloaded(context, backend, record), { isAsked: true });
  return { id: publicId(record), outputDir: filesDirOf(record), ...collected };
}

async function sweepLogs(
  context: Context,
  start: RunRecord,
  { follow, rank, onLog, onChange }: LogsOptions,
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

function forRank(record: RunRecord, { rank, onLog }: LogsOptions): OnLog {
  if (rank !== undefined) checkRank(record, rank);
  if (rank === undefined || !isSpread(record)) return onLog;
  const filter = rankFilter(rank);
  return (chunk) => {
    const kept = filter(chunk);
    return kept.length ? onLog(kept) : undefined;
  };
}

function removedError(record: JobRecord): SortieError {
  if (!isRun(record) || !record.placement) return usageError(`${publicId(record)} never ran.`, record.status.detail);
  const hint = `What was downloaded went to ${outputDirOf(record)}.`;
  return usageError(`gc has removed ${publicId(record)} from ${record.cluster.name}.`, hint);
}
