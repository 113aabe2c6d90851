import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import { systemCode } from '../../errors.ts';
import { publicId } from '../../model/race.ts';
import type { JobRecord, RunRecord } from '../../model/record.ts';
import { exitCodeOf, failedBeforeCommand, isFinal, type Status } from '../../model/status.ts';
import { isSweep, taskStatuses } from '../../model/tasks.ts';
import type { Context } from '../context.ts';
import { mergedSweep } from '../spread/describe.ts';
import { outputDirOf } from './output-dir.ts';

/** A daemon that the command leaves behind may hold its output open for good. */
const LINGER_MS = 500;

/**
 * Called after every fetch of outputs. `hasRunOnPull` is false from the command's start until it has succeeded,
 * and only `isAsked`, an explicit pull, starts it again then.
 */
export async function runOnPull(context: Context, known: RunRecord, { isAsked = false } = {}): Promise<void> {
  const { onPull } = known.spec;
  if (!onPull || known.task !== undefined) return;
  const lock = context.lock('on-pull', known.id).try();
  if (!lock) return;
  try {
    const stored = context.ledger.reread<JobRecord>(known);
    const record = stored.kind === 'spread' ? mergedSweep(context.ledger, stored) : (stored as RunRecord);
    if (!hasRun(record) || record.hasRunOnPull || (record.hasRunOnPull === false && !isAsked)) return;
    const again = `\`sortie pull ${publicId(record)}\``;
    if (!record.collected) {
      if (!record.removed && !record.lostResults)
        context.note(`on_pull waits until all outputs are downloaded. ${again} fetches them.`);
      return;
    }
    await context.ledger.apply(record, { type: 'on-pull', hasSucceeded: false });
    const failure = await run(context, record, onPull.kind === 'argv' ? onPull.argv : ['/bin/sh', '-c', onPull.line]);
    if (failure) context.note(`on_pull ${failure}. The outputs are downloaded. ${again} runs it again.`);
    else await context.ledger.apply(record, { type: 'on-pull', hasSucceeded: true });
  } finally {
    lock.release();
  }
}

function hasRun(record: RunRecord): boolean {
  const ran = ({ state, startedAt, reason }: Status): boolean =>
    (state === 'succeeded' || reason === 'exit' || startedAt !== undefined) && !failedBeforeCommand({ reason });
  return (
    isFinal(record.status.state) && (isSweep(record) ? [...taskStatuses(record).values()] : [record.status]).some(ran)
  );
}

/** Gives the failure in words, if there is one. */
function run(context: Context, record: RunRecord, [program = '', ...args]: string[]): Promise<string | undefined> {
  const cwd = outputDirOf(record);
  const env = {
    ...context.env,
    PWD: cwd,
    SORTIE_JOB_ID: publicId(record),
    SORTIE_JOB_STATE: record.status.state,
    SORTIE_EXIT_CODE: String(exitCodeOf(record.status)),
    SORTIE_CLUSTER: record.cluster.name,
    SORTIE_PROJECT_DIR: record.project,
  };
  return new Promise<string | undefined>((resolve) => {
    const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'], signal: context.signal });
    const streams = [child.stdout, child.stderr];
    for (const input of streams)
      createInterface({ input }).on('line', (line) => context.note(`on_pull: ${stripVTControlCharacters(line)}`));
    const letGo = (): void => {
      for (const stream of streams) stream.destroy();
    };
    child.on('error', (error) => resolve(whyNotRun(program, error)));
    child.on('exit', () => setTimeout(letGo, LINGER_MS).unref());
    child.on('close', (code, signal) =>
      resolve(signal ? `was ended by ${signal}` : code ? `exited with ${code}` : undefined),
    );
  }).catch((error) => whyNotRun(program, error));
}

function whyNotRun(program: string, error: Error): string {
  if (error.name === 'AbortError') return 'was interrupted';
  return `could not start: ${systemCode(error) === 'ENOENT' ? `${program} was not found` : error.message}`;
}
