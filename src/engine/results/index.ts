import type { Backend } from '../../backends/backend.ts';
import { SortieError } from '../../job/errors.ts';
import type { JobRecord } from '../../job/record.ts';
import { isFinal } from '../../job/status.ts';
import { type Context, type Options, withContext } from '../context.ts';
import { drainLog, follow, type LogSink, persist } from '../follow.ts';
import { type Job, outputDirOf, toJob } from '../job.ts';
import { refresh } from '../refresh.ts';
import { type Collected, collectOutputs } from './collect.ts';
import { logCopyBytes, type OnLog, replayLogCopy, withLogCopy } from './log-copy.ts';

export interface WaitOptions extends Options {
  /** Gets the log from its start. The stream waits for a promise that it returns. */
  onLog?: OnLog;
  /** Gets the job whenever its state, or the reason for it, changes. */
  onChange?: (job: Job) => void;
  /** Told what came home. */
  onPulled?: (pulled: Pulled) => void;
}

export interface LogsOptions extends Options {
  onLog: OnLog;
  /** Go on until the job is over. */
  follow?: boolean;
  onChange?: (job: Job) => void;
}

export interface PullOptions extends Options {
  /** Relative to the job's folder. With none, all outputs. */
  globs?: string[];
}

export interface Pulled extends Collected {
  id: string;
  outputDir: string;
}

/** Waits until a job is over, through any outage, and brings its log and outputs home. */
export function wait(id: string | undefined, options: WaitOptions = {}): Promise<Job> {
  return withContext(options, async (context) => {
    const start = context.find(id);
    const backend = await context.backend(start.cluster);
    const outage: SortieError['kind'][] = ['unreachable', 'login'];
    const wasHome = isLogHome(start);
    const record = await withLogCopy(start, options.onLog, async (sink) => {
      const ended = await follow(context, start, sink, (changed) => options.onChange?.(toJob(changed)));
      return wasHome || ended.removed
        ? ended
        : persist(context, outage, () => finishLogCopy(context, backend, ended, sink));
    });
    if (!record.removed && !(record.collected && wasHome)) {
      const choice = { mostBytes: record.spec.limits.pullBytes };
      const collected = await persist(context, outage, () => collectOutputs(context, backend, record, choice));
      options.onPulled?.({ id: record.id, outputDir: outputDirOf(record), ...collected });
    }
    return toJob(record);
  });
}

/** Gives a job's log from its start. It writes nothing into the project. */
export function logs(id: string | undefined, options: LogsOptions): Promise<Job> {
  return withContext(options, async (context) => {
    const start = context.find(id);
    if (isLogHome(start) || (start.removed && (!start.placement || start.logHomeBytes === 0))) {
      await replayLogCopy(start, start.logHomeBytes ?? 0, options.onLog);
      return toJob(start);
    }
    if (start.removed) throw removedError(start);
    const backend = await context.backend(start.cluster);
    const sink = {
      offset: 0,
      async write(chunk: Buffer): Promise<void> {
        sink.offset += chunk.length;
        await options.onLog(chunk);
      },
    };
    if (!options.follow) {
      await Promise.all([
        drainLog(context, backend, start, sink),
        refresh(context, [start], start.cluster.pollSeconds * 1000),
      ]);
      return toJob(context.ledger.reread(start));
    }
    const record = await follow(context, start, sink, (changed) => options.onChange?.(toJob(changed)));
    await persist(context, ['unreachable', 'login'], () => drainLog(context, backend, record, sink));
    return toJob(record);
  });
}

/** Fetches a job's log and outputs, also while it runs. It resumes, and skips what is already home. */
export function pull(id: string | undefined, options: PullOptions = {}): Promise<Pulled> {
  return withContext(options, async (context) => {
    const found = context.find(id);
    if (found.removed) throw removedError(found);
    await refresh(context, [found]);
    const record = context.ledger.reread(found);
    const backend = await context.backend(record.cluster);
    await withLogCopy(record, undefined, (sink) => finishLogCopy(context, backend, record, sink));
    const collected = await collectOutputs(context, backend, record, { globs: options.globs });
    return { id: record.id, outputDir: outputDirOf(record), ...collected };
  });
}

function isLogHome(record: JobRecord): boolean {
  return record.logHomeBytes !== undefined && logCopyBytes(record) === record.logHomeBytes;
}

async function finishLogCopy(context: Context, backend: Backend, record: JobRecord, sink: LogSink): Promise<JobRecord> {
  const whole = await drainLog(context, backend, record, sink);
  if (!whole)
    context.note(
      `The end of the log is not on ${record.cluster.name}'s disk yet. \`sortie pull ${record.id}\` tries again.`,
    );
  return whole && isFinal(record.status.state)
    ? context.ledger.update(record, () => ({ logHomeBytes: sink.offset }))
    : record;
}

function removedError(record: JobRecord): SortieError {
  if (!record.placement) return new SortieError('usage', `${record.id} never ran.`, record.status.detail);
  const hint = `What came home went to ${outputDirOf(record)}.`;
  return new SortieError('usage', `gc has removed ${record.id} from ${record.cluster.name}.`, hint);
}
