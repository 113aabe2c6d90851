import { createInterface } from 'node:readline';
import { type Job, logs, pods, SortieError } from '../../index.ts';
import { usageError } from '../../job/errors.ts';
import { EXIT } from '../../job/status.ts';
import { sleep } from '../../system/time.ts';
import type { Invocation, Outcome } from '../front-end.ts';
import { deleteJobs } from './delete.ts';
import { follow, linkLog } from './follow.ts';
import { jobLines, statusOf } from './job-table.ts';
import { choose, ownJobs } from './own-jobs.ts';
import { readWaiting } from './settings.ts';
import type { Variables } from './variables.ts';

const WATCH_MS = 1000;

export async function bjobs({ args, screen, options }: Invocation, variables: Variables): Promise<Outcome> {
  const watches = variables.isOn('WATCH', false);
  let jobs = choose(await ownJobs(options), args);
  if (jobs.length || watches) screen.print(jobLines(jobs).join(''));
  else screen.say('You have no jobs.');
  for (const reason of new Set(jobs.flatMap(({ staleBecause }) => staleBecause ?? []))) screen.say(reason);
  while (watches) {
    const shown = new Map(jobs.map((job) => [job.id, statusOf(job)]));
    await sleep(WATCH_MS, options.signal);
    // A job that ends may be deleted before the next look, and its end is news all the same.
    const all = await ownJobs(options, { relaxed: true });
    jobs = choose(all, args);
    const changed = all.filter(
      (job) => (jobs.includes(job) || shown.has(job.id)) && shown.get(job.id) !== statusOf(job),
    );
    screen.print(jobLines(changed).slice(1).join(''));
  }
  return { exitCode: jobs.some(({ stale }) => stale) ? EXIT.failure : 0, value: jobs };
}

export async function bpods({ args, screen, options }: Invocation): Promise<Outcome> {
  const found = await pods(idsOf(choose(await ownJobs(options), args)), options);
  screen.print(found.map(({ name }) => `pod/${name}\n`).join(''));
  return { exitCode: 0, value: found };
}

export async function blog({ args, screen, options }: Invocation): Promise<Outcome> {
  const shown: Job[] = [];
  for (const { id } of choose(await ownJobs(options), args))
    shown.push(await logs(id, { ...options, onLog: (chunk) => screen.log(chunk) }));
  return { exitCode: 0, value: shown };
}

/** The port's `bl`, which takes the names of pods. */
export async function blogOfPods(invocation: Invocation): Promise<Outcome> {
  const { args, options } = invocation;
  const found = args.length ? await pods(idsOf(choose(await ownJobs(options), [])), options) : [];
  const jobOf = (word: string): string => found.find(({ name }) => name === word.replace(/^pods?\//, ''))?.job ?? word;
  return blog({ ...invocation, args: args.map(jobOf) });
}

export async function bwait(invocation: Invocation, variables: Variables): Promise<Outcome> {
  const { args, screen, options } = invocation;
  if (args.length !== 1) throw usageError('bwait takes one job.', 'bjobs lists them.');
  const waiting = readWaiting(variables);
  const [job] = choose(await ownJobs(options), args);
  return follow(invocation, job as Job, waiting, (line) => screen.say(line));
}

export async function bdel(invocation: Invocation): Promise<Outcome> {
  const { args, screen, options } = invocation;
  const jobs = choose(await ownJobs(options), args);
  if (!jobs.length) screen.say('You have no jobs.');
  if (!args.length) await confirmStopping(invocation, jobs);
  const deletions = await deleteJobs(jobs, options);
  for (const { job, keptBecause } of deletions) {
    linkLog(job);
    if (keptBecause) screen.say(`${job.name} is not deleted: ${keptBecause}`);
    else screen.print(`job.batch "${job.name}" deleted\n`);
  }
  const exitCode = deletions.some(({ keptBecause }) => keptBecause) ? EXIT.failure : 0;
  return { exitCode, value: deletions.map(({ job }) => job) };
}

/** Only a person at a terminal is asked, so that scripts go on working. */
async function confirmStopping({ screen, options }: Invocation, jobs: Job[]): Promise<void> {
  const names = jobs.filter(({ exitCode }) => exitCode === null).map(({ name }) => name);
  if (!names.length || !options.interactive) return;
  const { stdin, stderr } = screen.lend();
  stderr.write(`Stop ${names.join(', ')}? [y/N] `);
  const reader = createInterface({ input: stdin, terminal: false, signal: options.signal });
  const { value = '' } = await reader[Symbol.asyncIterator]().next();
  reader.close();
  if (!/^y(es)?$/i.test(value.trim())) throw new SortieError('interrupted', 'Nothing was deleted.');
}

function idsOf(jobs: Job[]): string[] {
  return jobs.map(({ id }) => id);
}
