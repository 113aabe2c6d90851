import { hostname } from 'node:os';
import { isKind, usageError } from '../../errors.ts';
import { type Job, type JobPod, type ListedJob, logs, pods, SortieError } from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { sleep } from '../../system/time.ts';
import { countOf } from '../../text/format.ts';
import type { Invocation, Outcome } from '../front-end.ts';
import { deleteJobs } from './delete.ts';
import { follow, followListed } from './follow.ts';
import { choose, type Entry, type JobList, listJobs } from './job-list.ts';
import { jobLines, statusOf } from './job-table.ts';
import { readWaiting } from './settings.ts';
import type { Variables } from './variables.ts';

const WATCH_MS = 1000;

type Filter = (entry: Entry) => boolean;

export async function bjobs(
  { args, screen, options }: Invocation,
  variables: Variables,
  sees: Filter = () => true,
): Promise<Outcome> {
  const watches = variables.isOn('WATCH', false);
  const chosenIn = (list: JobList): Entry[] => (args.length ? choose(list, args) : list.present.filter(sees));
  const first = await listJobs(options);
  let jobs = chosenIn(first);
  if (jobs.length || watches) screen.print(jobLines(jobs).join(''));
  else if (!first.failure) screen.say('There are no jobs.');
  const reasons = new Set([first.failure?.message ?? [], ...jobs.map(({ own }) => own?.staleBecause ?? [])].flat());
  for (const reason of reasons) screen.say(reason);
  for (const { name, own } of jobs) if (own?.lostResults) screen.say(`${name}: ${own.lostResults}`);
  while (watches) {
    const shown = new Map(jobs.map((job) => [keyOf(job), statusOf(job)]));
    await sleep(WATCH_MS, options.signal);
    const list = await listJobs(options, { relaxed: true });
    jobs = chosenIn(list);
    // A job that ends may be deleted before the next look, and its end is news all the same.
    const watched = new Set([...list.past.filter((job) => shown.has(keyOf(job))), ...jobs]);
    const changed = [...watched].filter((job) => shown.get(keyOf(job)) !== statusOf(job));
    screen.print(jobLines(changed).slice(1).join(''));
  }
  return { exitCode: reasons.size ? EXIT.failure : 0, value: jobs.map(jobOf) };
}

export async function bpods({ args, screen, options }: Invocation): Promise<Outcome> {
  const found = await podsOf(choose(await listJobs(options), args), options);
  screen.print(found.map(({ pod }) => `pod/${pod.name}\n`).join(''));
  return { exitCode: 0, value: found.map(({ pod }) => pod) };
}

export async function blog(invocation: Invocation): Promise<Outcome> {
  const shown: (Job | ListedJob)[] = [];
  for (const entry of choose(await listJobs(invocation.options), invocation.args))
    shown.push(await printLog(invocation, entry));
  return { exitCode: 0, value: shown };
}

/** The port's `bl`, which takes the names of pods. */
export async function blogOfPods(invocation: Invocation): Promise<Outcome> {
  const { args, options } = invocation;
  if (!args.length) return blog(invocation);
  const list = await listJobs(options);
  const found = await podsOf(list.present, options);
  const wanted = args.map((word) => {
    const named = found.find(({ pod }) => pod.name === word.replace(/^pods?\//, ''));
    return { entry: named?.entry ?? (choose(list, [word])[0] as Entry), pod: named?.pod.name };
  });
  const shown: (Job | ListedJob)[] = [];
  for (const { entry, pod } of wanted) shown.push(await printLog(invocation, entry, pod));
  return { exitCode: 0, value: shown };
}

export async function bwait(invocation: Invocation, variables: Variables): Promise<Outcome> {
  const { args, options } = invocation;
  if (args.length !== 1) throw usageError('bwait takes one job.', 'bjobs lists them.');
  const waiting = readWaiting(variables);
  const entry = choose(await listJobs(options), args)[0] as Entry;
  return entry.own
    ? follow(invocation, entry.own, waiting)
    : followListed(invocation, entry.all, entry.listed, waiting);
}

export async function bdel(invocation: Invocation, variables: Variables, sees: Filter = () => true): Promise<Outcome> {
  const { args, screen, options } = invocation;
  const chosen = choose(await listJobs(options), args);
  const jobs = args.length ? chosen : await onlyOwn(invocation, variables, chosen.filter(sees));
  let exitCode = 0;
  const tell = (name: string, keptBecause?: string): void => {
    if (keptBecause) exitCode = EXIT.failure;
    if (keptBecause) screen.say(`${name} is not deleted: ${keptBecause}`);
    else screen.print(`job.batch "${name}" deleted\n`);
  };
  const deletions = await deleteJobs(
    jobs.flatMap(({ own }) => own ?? []),
    options,
  );
  for (const { job, keptBecause } of deletions) tell(job.name, keptBecause);
  for (const entry of jobs) {
    if (entry.own) continue;
    try {
      await entry.all.delete(entry.listed);
      tell(entry.name);
    } catch (error) {
      if (!isKind(error, 'usage')) throw error;
      tell(entry.name, `${error.message}\n${error.hint}`);
    }
  }
  return { exitCode, value: [...deletions.map(({ job }) => job), ...jobs.flatMap(({ listed }) => listed ?? [])] };
}

/** What a bare `bdel` takes. A Job of the original's is known by the workbench that it copies its context from. */
async function onlyOwn(invocation: Invocation, variables: Variables, jobs: Entry[]): Promise<Entry[]> {
  const workbench = variables.text('DEVPOD_NAME') ?? hostname();
  const copiesFromHere = (text: string): boolean => text.includes('RSYNC_RSH=') && text.includes(` ${workbench}:/`);
  const mine = jobs.filter(({ own, listed }) => own ?? listed.command.some(copiesFromHere));
  const left = jobs.length - mine.length;
  if (left)
    invocation.screen.say(`Leaving ${countOf(left, 'job')} that may be someone else's. To delete one: bdel JOB`);
  else if (!jobs.length) invocation.screen.say('There are no jobs.');
  await confirmStopping(invocation, mine);
  return mine;
}

/** Only a person at a terminal is asked, so that scripts go on working. */
async function confirmStopping({ screen, options }: Invocation, jobs: Entry[]): Promise<void> {
  const names = jobs
    .filter(({ own, listed }) => (own ? own.exitCode === null : !listed.endedAt))
    .map(({ name }) => name);
  if (!names.length || !options.interactive) return;
  if (!(await screen.answerTo(`Stop ${names.join(', ')}?`, options.signal)))
    throw new SortieError('interrupted', 'Nothing was deleted.');
}

async function podsOf(
  entries: Entry[],
  options: Invocation['options'],
): Promise<{ entry: Entry; pod: Pick<JobPod, 'job' | 'name'> }[]> {
  const ofOwn = await pods(
    entries.flatMap(({ own }) => own?.id ?? []),
    options,
  );
  const found = [];
  for (const entry of entries) {
    const its = entry.own
      ? ofOwn.filter(({ job }) => job === entry.own.id)
      : (await entry.all.pods(entry.listed)).map(({ name }) => ({ job: entry.name, name }));
    found.push(...its.map((pod) => ({ entry, pod })));
  }
  return found;
}

async function printLog({ screen, options }: Invocation, entry: Entry, pod?: string): Promise<Job | ListedJob> {
  if (entry.own) return logs(entry.own.id, { ...options, onLog: (chunk) => screen.log(chunk) });
  for await (const chunk of entry.all.log(entry.listed, pod)) await screen.log(chunk);
  return entry.listed;
}

function jobOf({ own, listed }: Entry): Job | ListedJob {
  return own ?? listed;
}

function keyOf({ own, listed }: Entry): string {
  return own ? own.id : listed.uid;
}
