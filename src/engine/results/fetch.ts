import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Backend, FolderMissing } from '../../backends/backend.ts';
import { isSetback, type SortieError } from '../../errors.ts';
import { publicId } from '../../model/race.ts';
import type { RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { isArray } from '../../model/sweep.ts';
import { isSweep } from '../../model/tasks.ts';
import { parseRanges } from '../../text/ranges.ts';
import type { Context } from '../context.ts';
import { drainLog, follow, type LogSink, retrying } from '../follow.ts';
import { type Job, toJob } from '../job.ts';
import { whileAttached } from '../keeper/attached.ts';
import { isFallback } from '../race/entrants.ts';
import type { Choice } from './choose.ts';
import { type Collected, collectOutputs } from './collect.ts';
import { flushLogCopy, logCopyBytes, type OnLog, replayLogCopy, withLogCopy } from './log-copy.ts';
import { runOnPull } from './on-pull.ts';
import { filesDirOf, outputDirOf } from './output-dir.ts';
import { clearForRemoval, isAllPulled } from './removal.ts';
import { endedTasks, readTaskLogs } from './sweep.ts';

export const OUTAGE: SortieError['kind'][] = ['unreachable', 'login'];

export interface Pulled extends Collected {
  id: string;
  outputDir: string;
}

export interface Listeners {
  /** Gets the log from its start. The stream waits for a promise that it returns. */
  onLog?: OnLog;
  /** Gets the job whenever its state, or the reason for it, changes. */
  onChange?: (job: Job) => void;
  /** Told what was downloaded. */
  onPulled?: (pulled: Pulled) => void;
}

/** Follows a job to its end, through any outage, and fetches its log and outputs. */
export async function fetchResults(context: Context, start: RunRecord, listeners: Listeners): Promise<RunRecord> {
  const record = await whileAttached(context, start, (current) => followAndFetch(context, current, listeners));
  if (record.lostResults) context.note(record.lostResults);
  await runOnPull(context, record);
  return record;
}

/** As `fetchResults`, for a keeper: `on_pull` is left to a command that the user can see. */
export async function followAndFetch(context: Context, start: RunRecord, listeners: Listeners): Promise<RunRecord> {
  const backend = await context.backend(start.cluster);
  if (!existsSync(start.project))
    context.note(`${start.project} has been moved or removed. It is made again for the results.`);
  const record = await (isSweep(start) ? fetchSweep : fetchSingle)(context, backend, start, listeners);
  return releaseIfDownloaded(context, backend, record);
}

/** Each task's log and outputs come as it ends. An array's folder comes with the last, as any task may yet change it. */
async function fetchSweep(
  context: Context,
  backend: Backend,
  start: RunRecord,
  listeners: Listeners,
): Promise<RunRecord> {
  const all: Collected = { files: [], bytes: 0, alreadyHome: 0, left: [] };
  const onChange = (changed: RunRecord) => listeners.onChange?.(toJob(context.ledger, changed));
  for await (const { sweep, tasks } of endedTasks(context, start, onChange)) {
    const downloaded = new Set(parseRanges(sweep.collectedTasks));
    const isGone = (task: number): boolean => !existsSync(join(outputDirOf(sweep), String(task)));
    const wanted = sweep.removed ? [] : tasks.filter((task) => !downloaded.has(task) || isGone(task));
    const choice = automaticChoice(backend, sweep, Math.max(0, sweep.spec.limits.pullBytes - all.bytes));
    if (wanted.length) {
      const { files, bytes, alreadyHome, left } = await retrying(context, OUTAGE, () =>
        collectOutputs(context, backend, sweep, { ...choice, tasks: wanted, onlyLogs: !isFinal(sweep.status.state) }),
      );
      Object.assign(all, {
        files: all.files.concat(files),
        bytes: all.bytes + bytes,
        alreadyHome: all.alreadyHome + alreadyHome,
        left: all.left.concat(left),
      });
    }
    if (listeners.onLog) await readTaskLogs(context, backend, context.ledger.reread(sweep), tasks, listeners.onLog);
  }
  const sweep = context.ledger.reread(start);
  listeners.onPulled?.({ id: start.id, outputDir: outputDirOf(start), ...all, lost: sweep.lostResults });
  return sweep;
}

async function fetchSingle(
  context: Context,
  backend: Backend,
  start: RunRecord,
  listeners: Listeners,
): Promise<RunRecord> {
  const wasDownloaded = isLogDownloaded(start);
  const finish = (ended: RunRecord, sink: LogSink): Promise<RunRecord> =>
    retrying(context, OUTAGE, () => finishLogCopy(context, backend, ended, sink));
  const followed = await withLogCopy(start, listeners.onLog, async (sink) => {
    const ended = await follow(context, start, sink, (changed) => listeners.onChange?.(toJob(context.ledger, changed)));
    return wasDownloaded || ended.removed ? ended : finish(ended, sink);
  });
  // If the folder was removed or moved while the job ran, the log has gone to a file that is no longer there.
  const isAstray = !followed.removed && (logCopyBytes(followed) ?? -1) < (followed.logHomeBytes ?? -1);
  const record = isAstray ? await withLogCopy(followed, undefined, (sink) => finish(followed, sink)) : followed;
  // The log of an array's task may have come without the folder.
  if (!record.removed && !(record.collected && wasDownloaded && !isArray(record.spec))) {
    const choice = automaticChoice(backend, record, record.spec.limits.pullBytes);
    const collected = await retrying(context, OUTAGE, () => collectOutputs(context, backend, record, choice));
    listeners.onPulled?.({ id: publicId(record), outputDir: filesDirOf(record), ...collected });
  }
  return record;
}

/** What a cluster cannot keep must come now, whatever its name or size. */
function automaticChoice(backend: Backend, { spec }: RunRecord, mostBytes: number): Choice {
  return backend.supports.keepsFiles && !spec.autoPull ? { mostBytes } : { all: true };
}

/** Lets the cluster drop a job, under the rule for deleting. If that fails, nothing is lost, and `gc` tries again. */
export async function releaseIfDownloaded(context: Context, backend: Backend, known: RunRecord): Promise<RunRecord> {
  const record = context.ledger.reread(known);
  const isFetched = (record.collected || record.lostResults) && isFinal(record.status.state);
  if (!backend.files.release || record.released || record.removed || !isFetched || record.task !== undefined)
    return record;
  if (isFallback(context.ledger, record)) return record;
  const stays = `${publicId(record)} stays on ${record.cluster.name}`;
  try {
    // A script may move such results the moment that they are whole, and a pod would then hold its GPUs for them.
    const [{ hold, losses } = {}] = await clearForRemoval(context, backend, [record], { force: isAllPulled(record) });
    if (hold?.error) throw hold.error;
    if (hold) {
      context.note(`${stays}: ${hold.why}.${hold.fetch ? ` To fetch: ${hold.fetch}` : ''}`);
      return record;
    }
    await backend.files.release(record);
    return await context.ledger.apply(record, { type: 'released', losses });
  } catch (error) {
    if (!isSetback(error)) throw error;
    context.note(`${error.message}\n${stays} until \`sortie gc\`.`);
    return record;
  }
}

export function isLogDownloaded(record: RunRecord): boolean {
  if (record.task !== undefined) return Boolean(record.collected) && logCopyBytes(record) !== undefined;
  return record.logHomeBytes !== undefined && logCopyBytes(record) === record.logHomeBytes;
}

/** As `drainLog`. Another process may meanwhile have fetched the log and let the cluster drop it. */
export async function drainOrReplayLog(
  context: Context,
  backend: Backend,
  record: RunRecord,
  sink: LogSink,
): Promise<boolean> {
  const isFetched = (): boolean => Boolean(backend.files.release) && isLogDownloaded(context.ledger.reread(record));
  try {
    if (!isFetched()) return await drainLog(context, backend, record, sink);
  } catch (error) {
    if (!isSetback(error) || !isFetched()) throw error;
  }
  await replayLogCopy(record, logCopyBytes(record) ?? 0, (chunk) => sink.write(chunk), sink.offset);
  return true;
}

export async function finishLogCopy(
  context: Context,
  backend: Backend,
  record: RunRecord,
  sink: LogSink,
): Promise<RunRecord> {
  const isOver = isFinal(record.status.state);
  // Collecting the outputs tells of a log that is gone or cut.
  const whole = await drainOrReplayLog(context, backend, record, sink).catch((error) => {
    if (!(error instanceof FolderMissing) || !isOver) throw error;
    return false;
  });
  await flushLogCopy(record);
  return whole && isOver ? context.ledger.apply(record, { type: 'log-downloaded', bytes: sink.offset }) : record;
}
