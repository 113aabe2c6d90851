import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { type Job, SortieError, wait } from '../../index.ts';
import { isKind, systemCode } from '../../job/errors.ts';
import { EXIT } from '../../job/status.ts';
import type { Invocation, Outcome } from '../front-end.ts';
import { type Deletion, deleteJobs } from './delete.ts';
import type { Waiting } from './settings.ts';

/** Past this, a timer would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Streams a job's log, brings its results home, and exits as it did. */
export async function follow(
  invocation: Invocation,
  submitted: Job,
  { seconds, deletes }: Waiting,
  tellRunDir?: (line: string) => void,
): Promise<Outcome> {
  const { screen, options } = invocation;
  const ended = await waitWithin(invocation, submitted, seconds);
  linkLog(ended);
  if (ended.state !== 'succeeded') screen.say(failureText(ended));
  const { job, keptBecause } = deletes ? ((await deleteJobs([ended], options))[0] as Deletion) : { job: ended };
  if (keptBecause) screen.say(`${job.name} is not deleted: ${keptBecause}`);
  tellRunDir?.(`RUNDIR: ${runDirOf(job, options.cwd)}`);
  return { exitCode: job.exitCode ?? EXIT.failure, value: job };
}

export function runDirOf({ outputDir }: Job, cwd: string): string {
  const path = relative(cwd, outputDir);
  return path.startsWith('../') ? outputDir : path;
}

/** Time in the queue does not count, and the end of the wait leaves the job alone. */
async function waitWithin(
  { screen, options, announce }: Invocation,
  { id, name }: Job,
  seconds: number | undefined,
): Promise<Job> {
  const patience = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const onChange = (job: Job): void => {
    announce(job);
    if (job.state !== 'running') {
      clearTimeout(timer);
      timer = undefined;
    } else if (seconds) timer ??= setTimeout(() => patience.abort(), Math.min(seconds * 1000, LONGEST_TIMER_MS));
  };
  const signal = AbortSignal.any([patience.signal, options.signal ?? []].flat());
  try {
    return await wait(id, { ...options, signal, onChange, onLog: (chunk) => screen.log(chunk) });
  } catch (error) {
    if (!isKind(error, 'interrupted')) throw error;
    const hint = `Get its results: bwait ${name}\nStop it: bdel ${name}`;
    throw patience.signal.aborted
      ? new SortieError('cluster', `The wait is over after ${seconds}s. ${name} goes on.`, hint)
      : new SortieError('interrupted', `Detached. ${name} goes on.`, hint);
  } finally {
    clearTimeout(timer);
  }
}

/** brun's users look for the log under the job's name. */
export function linkLog({ name, outputDir }: Job): void {
  try {
    symlinkSync('sortie.log', join(outputDir, `${name}.log`));
  } catch (error) {
    // The name is taken, or this disk has no links. The log itself is there.
    if (!systemCode(error)) throw error;
  }
}

function failureText({ name, state, reason, exitCode, detail, startedAt, endedAt }: Job): string {
  const facts = Object.entries({ state, reason, detail, 'exit code': exitCode, started: startedAt, ended: endedAt });
  const lines = facts.flatMap(([label, value]) => (value === null ? [] : `  ${label}: ${value}`));
  return [`*** ERROR: ${name} did not complete.`, ...lines].join('\n');
}
