import { relative } from 'node:path';
import { isKind } from '../../errors.ts';
import { type Job, type ListedJob, type NamespaceJobs, SortieError, wait } from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { sleep } from '../../system/time.ts';
import type { Invocation, Outcome } from '../front-end.ts';
import { type Deletion, deleteJobs } from './delete.ts';
import { JobOutput } from './job-output.ts';
import type { Waiting } from './settings.ts';

/** Past this, a timer would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const POLL_MS = 1000;

/** Streams a job's log, downloads its results, and exits as it did. */
export async function follow(
  invocation: Invocation,
  submitted: Job,
  { seconds, deletes }: Waiting,
): Promise<Outcome & { value: Job }> {
  const { screen, options } = invocation;
  const output = new JobOutput(screen);
  const ended = await waitWithin(invocation, submitted, seconds, output);
  const { name, state, reason, detail, exitCode, startedAt, endedAt, lostResults } = ended;
  if (exitCode !== 0)
    output.reportFailure(name, { state, reason, message: lostResults ?? detail, exitCode, startedAt, endedAt });
  const { job, keptBecause } = deletes ? ((await deleteJobs([ended], options))[0] as Deletion) : { job: ended };
  if (keptBecause) screen.say(`${name} is not deleted: ${keptBecause}`);
  // A run whose results are not all here is no success.
  return { exitCode: job.exitCode === 0 && job.collected ? 0 : job.exitCode || EXIT.failure, value: job };
}

/** As `follow`, for a Job that the original submitted. That sends its results itself. */
export async function followListed(
  { screen, options }: Invocation,
  all: NamespaceJobs,
  start: ListedJob,
  { seconds, deletes }: Waiting,
): Promise<Outcome> {
  const { name } = start;
  let job = start;
  for (let ranMs = 0; !job.endedAt; ranMs += job.status === 'Running' ? POLL_MS : 0) {
    if (seconds && ranMs >= seconds * 1000) throw waitIsOver(name, seconds);
    await sleep(POLL_MS, options.signal);
    const now = await all.reread(job);
    if (!now) throw new SortieError('cluster', `${name} was deleted before it ended.`);
    job = now;
  }
  const output = new JobOutput(screen);
  for await (const chunk of all.log(job)) await output.log(chunk);
  const end = (await all.pods(job)).at(-1)?.end;
  const exitCode = job.status === 'Complete' ? 0 : end?.exitCode || EXIT.failure;
  const { startedAt, endedAt } = job;
  if (exitCode) output.reportFailure(name, { state: 'failed', reason: end?.reason, exitCode, startedAt, endedAt });
  // One that sortie made elsewhere is for its own state folder to delete.
  if (deletes && !job.id) await all.delete(job);
  return { exitCode, value: job };
}

export function runDirOf({ outputDir }: Job, cwd: string): string {
  const path = relative(cwd, outputDir);
  return path.startsWith('../') ? outputDir : path;
}

/** Time in the queue does not count, and the end of the wait leaves the job alone. */
async function waitWithin(
  { options, announce }: Invocation,
  { id, name }: Job,
  seconds: number | undefined,
  output: JobOutput,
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
    return await wait(id, { ...options, signal, onChange, onLog: (chunk) => output.log(chunk) });
  } catch (error) {
    if (!isKind(error, 'interrupted')) throw error;
    throw patience.signal.aborted
      ? waitIsOver(name, seconds)
      : new SortieError('interrupted', `Detached. ${name} goes on.`, howToGoOn(name));
  } finally {
    clearTimeout(timer);
  }
}

function howToGoOn(name: string): string {
  return `Follow it: bwait ${name}\nStop it: bdel ${name}`;
}

function waitIsOver(name: string, seconds: number | undefined): SortieError {
  return new SortieError('cluster', `The wait is over after ${seconds}s. ${name} goes on.`, howToGoOn(name));
}
