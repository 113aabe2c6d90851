import { Readable, type Writable } from 'node:stream';
import { PAST_THE_LOG } from '../backends/backend.ts';
import { isKind, SortieError, usageError } from '../errors.ts';
import { publicId } from '../model/race.ts';
import { checkRank } from '../model/ranks.ts';
import type { JobRecord, RunRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { taskIds } from '../model/sweep.ts';
import { isSweep } from '../model/tasks.ts';
import { type Context, type Options, withContext } from './context.ts';
import { decided } from './current.ts';
import { followJob } from './follow-job.ts';
import { type Job, toJob } from './job.ts';
import { lastRunOr, winnerOr } from './race/entrants.ts';
import { refresh } from './reconcile/observe.ts';

/** HUP, KILL and TERM; and what ssh gives for a command that a signal ended. */
const KILLED_OR_TERMINATED = [129, 137, 143, 255];

export interface InsideOptions extends Options {
  /** Which rank of several. By default, the first. */
  rank?: number;
  /** Gets the job whenever its state changes while this waits for it to run. */
  onChange?: (job: Job) => void;
}

export interface ExecOptions extends InsideOptions {
  /** By default there is no input. */
  stdin?: Readable;
  stdout: Writable;
  stderr: Writable;
  /** Give the command a terminal. The three streams must then be this process's own terminal. */
  terminal?: boolean;
}

/** Waits until a job runs. It throws if the job ends first. */
export function waitUntilRunning(id: string | undefined, options: InsideOptions = {}): Promise<Job> {
  return withContext(options, async (context) =>
    toJob(context.ledger, await running(context, context.find(id), options)),
  );
}

/** Runs a command in a job's folder and environment, once the job runs, and gives its exit code. No command is a shell. */
export function exec(id: string | undefined, command: string[], options: ExecOptions): Promise<number> {
  return withContext(options, async (context) => {
    const { rank = 0, stdin = Readable.from([]), stdout, stderr, terminal } = options;
    const record = await running(context, context.find(id), options);
    // On a terminal, Ctrl-C belongs to the command.
    const attachment = { stdin, stdout, stderr, terminal, signal: terminal ? undefined : context.signal };
    const code = await (await context.backend(record.cluster)).inside.enter(record, rank, command, attachment);
    if (KILLED_OR_TERMINATED.includes(code)) {
      // It may have gone with the job.
      await context.clock.sleep(1000, context.signal);
      await refresh(context, [record]);
      refuseIfOver(winnerOr(context.ledger, context.ledger.reread(record)));
    }
    return code;
  });
}

/** The job once it runs. */
export async function running(
  context: Context,
  found: JobRecord,
  { rank = 0, onChange }: InsideOptions,
): Promise<RunRecord> {
  const start = await decided(context, found, onChange);
  if (start.kind === 'race') throw overError(start);
  if (isSweep(start))
    throw usageError(`${start.id} is a sweep.`, `Name one of its tasks, as in ${start.id}.${taskIds(start.spec)[0]}`);
  checkRank(start, rank);
  await refresh(context, [start]);
  let record = context.ledger.reread(start);
  if (record.status.state !== 'running') {
    const started = new AbortController();
    const unread = { offset: PAST_THE_LOG, write: async () => {} };
    await followJob(context.alsoStoppedBy(started.signal), record, unread, (job) =>
      job.state === 'running' ? started.abort() : onChange?.(job),
    ).catch((error) => {
      if (!isKind(error, 'interrupted') || !started.signal.aborted) throw error;
    });
    record = lastRunOr(context.ledger, context.ledger.reread(start)) as RunRecord;
  }
  refuseIfOver(record);
  return record;
}

function refuseIfOver(record: JobRecord): void {
  if (isFinal(record.status.state)) throw overError(record);
}

function overError(record: JobRecord): SortieError {
  const id = publicId(record);
  const { state, detail = '' } = record.status;
  return new SortieError('cluster', `${id} is over (${state}). ${detail}`.trim(), `See: sortie logs ${id}`);
}
