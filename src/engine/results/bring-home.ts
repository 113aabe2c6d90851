import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Backend } from '../../backends/backend.ts';
import { isKind, type SortieError } from '../../job/errors.ts';
import { publicId } from '../../job/race.ts';
import { parseRanges } from '../../job/ranges.ts';
import type { JobRecord } from '../../job/record.ts';
import { isFinal } from '../../job/status.ts';
import { isSweep } from '../../job/tasks.ts';
import type { Context } from '../context.ts';
import { drainLog, follow, type LogSink, persist } from '../follow.ts';
import { type Job, toJob } from '../job.ts';
import { type Collected, collectOutputs } from './collect.ts';
import { logCopyBytes, type OnLog, withLogCopy } from './log-copy.ts';
import { runOnPull } from './on-pull.ts';
import { outputDirOf } from './output-dir.ts';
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
  /** Told what came home. */
  onPulled?: (pulled: Pulled) => void;
}

/** Follows a job to its end, through any outage, and fetches its log and outputs. */
export async function bringHome(context: Context, start: JobRecord, listeners: Listeners): Promise<JobRecord> {
  const backend = await context.backend(start.cluster);
  if (!existsSync(start.project))
    context.note(`${start.project} has been moved or removed. It is made again for the results.`);
  const record = await (isSweep(start) ? bringSweepHome : bringOneHome)(context, backend, start, listeners);
  const released = await releaseIfHome(context, backend, record);
  await runOnPull(context, released);
  return released;
}

/** Each task's log and outputs come as it ends. */
async function bringSweepHome(
  context: Context,
  backend: Backend,
  start: JobRecord,
  listeners: Listeners,
): Promise<JobRecord> {
  const all: Collected = { files: [], bytes: 0, alreadyHome: 0, left: [] };
  const onChange = (changed: JobRecord) => listeners.onChange?.(toJob(context.ledger, changed));
  for await (const { sweep, tasks } of endedTasks(context, start, onChange)) {
    const home = new Set(parseRanges(sweep.collectedTasks));
    const isGone = (task: number): boolean => !existsSync(join(outputDirOf(sweep), String(task)));
    const wanted = sweep.removed ? [] : tasks.filter((task) => !home.has(task) || isGone(task));
    const mostBytes = backend.capabilities.keepsFiles
      ? Math.max(0, sweep.spec.limits.pullBytes - all.bytes)
      : undefined;
    if (wanted.length) {
      const { files, bytes, alreadyHome, left } = await persist(context, OUTAGE, () =>
        collectOutputs(context, backend, sweep, { mostBytes, tasks: wanted }),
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
  listeners.onPulled?.({ id: start.id, outputDir: outputDirOf(start), ...all });
  return context.ledger.reread(start);
}

async function bringOneHome(
  context: Context,
  backend: Backend,
  start: JobRecord,
  listeners: Listeners,
): Promise<JobRecord> {
  const wasHome = isLogHome(start);
  const record = await withLogCopy(start, listeners.onLog, async (sink) => {
    const ended = await follow(context, start, sink, (changed) => listeners.onChange?.(toJob(context.ledger, changed)));
    return wasHome || ended.removed
      ? ended
      : persist(context, OUTAGE, () => finishLogCopy(context, backend, ended, sink));
  });
  if (!record.removed && !(record.collected && wasHome)) {
    // What a cluster cannot keep must come now, whatever its size.
    const choice = { mostBytes: backend.capabilities.keepsFiles ? record.spec.limits.pullBytes : undefined };
    const collected = await persist(context, OUTAGE, () => collectOutputs(context, backend, record, choice));
    listeners.onPulled?.({ id: publicId(record), outputDir: outputDirOf(record), ...collected });
  }
  return record;
}

/** Lets the scheduler forget a job. If that fails, the results are home all the same, and `gc` tries again. */
export async function releaseIfHome(context: Context, backend: Backend, known: JobRecord): Promise<JobRecord> {
  const record = context.ledger.reread(known);
  const isHome = record.collected && (isSweep(record) || isLogHome(record));
  if (!backend.release || record.released || record.removed || !isHome || record.task !== undefined) return record;
  try {
    await backend.release(record);
  } catch (error) {
    if (!isKind(error, ...OUTAGE, 'cluster')) throw error;
    context.note(`${error.message}\n${publicId(record)} stays there until \`sortie gc\`.`);
    return record;
  }
  return context.ledger.update(record, () => ({ released: true }));
}

export function isLogHome(record: JobRecord): boolean {
  if (record.task !== undefined) return Boolean(record.collected) && logCopyBytes(record) !== undefined;
  return record.logHomeBytes !== undefined && logCopyBytes(record) === record.logHomeBytes;
}

export async function finishLogCopy(
  context: Context,
  backend: Backend,
  record: JobRecord,
  sink: LogSink,
): Promise<JobRecord> {
  const whole = await drainLog(context, backend, record, sink);
  if (!whole) {
    context.note(
      `The end of the log is not on ${record.cluster.name}'s disk yet. \`sortie pull ${publicId(record)}\` tries again.`,
    );
  }
  return whole && isFinal(record.status.state)
    ? context.ledger.update(record, () => ({ logHomeBytes: sink.offset }))
    : record;
}
