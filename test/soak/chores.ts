import { setTimeout as delay } from 'node:timers/promises';
import { type Job, type Submitted, startsOf } from './audit.ts';
import { type Clients, type Seen, within } from './clients.ts';
import { ledgerIds, runsOf } from './evidence.ts';
import type { Grounds } from './grounds.ts';
import type { Submission } from './plan.ts';
import { shareOut } from './user.ts';

const LOOK_MS = 200;

/** What a user does from other terminals while `submitting` goes on, and just after it. */
export async function doChores(
  grounds: Grounds,
  clients: Clients,
  submission: Submission,
  submitting: Promise<unknown>,
  signal: AbortSignal,
): Promise<Pick<Submitted, 'chores' | 'cancelled'>> {
  const { number, cancel, tidy, cleansAllAfterMs } = submission;
  const done: Pick<Submitted, 'chores' | 'cancelled'> = { chores: [] };
  const sortie = async (args: string[], killAfterMs?: number) => {
    const seen = await clients.sortie(args, within(killAfterMs, signal), grounds.project(submission));
    done.chores.push(seen);
    return seen;
  };
  let isSubmitting = true;
  const submitted = submitting.finally(() => {
    isSubmitting = false;
  });
  const whileSubmitting = async (probe) => {
    while (isSubmitting && !probe()) await delay(LOOK_MS);
    return probe();
  };
  // A race's entrants have its id and a suffix.
  const ownId = () => ledgerIds(grounds).find((id) => new RegExp(`^${grounds.name}-${number}-[^-]+$`).test(id));

  const cancelling = async () => {
    const id = await whileSubmitting(ownId);
    if (!id) return;
    if (cancel.awaitsStart) await whileSubmitting(() => startsOf(id, runsOf(grounds)).length);
    await delay(cancel.afterMs);
    const { code, stdout } = await sortie(['cancel', '--json', id]);
    if (code === 0 && JSON.parse(stdout)[0].exitCode !== null)
      done.cancelled = { id, starts: startsOf(id, runsOf(grounds)).length };
  };
  const tidying = async () => {
    const id = await whileSubmitting(ownId);
    if (!id) return;
    await (tidy.afterMs === undefined ? submitted : delay(tidy.afterMs));
    const gc = delay(tidy.gcAfterMs).then(() => sortie(['gc', id], tidy.killAfterMs));
    await Promise.all([sortie(['pull', id, ...(tidy.pullsAll ? ['--all'] : [])]), gc]);
  };
  await Promise.all([
    cancel && cancelling(),
    tidy && tidying(),
    cleansAllAfterMs !== undefined && delay(cleansAllAfterMs).then(() => sortie(['gc'])),
  ]);
  return done;
}

/** Runs `gc`, fetches all that it kept, and runs it again. Nothing should be left on a cluster then. */
export async function tidyUp(clients: Clients, jobs: Job[], signal: AbortSignal): Promise<Seen[]> {
  const seen = [await clients.sortie(['gc', '--json'], signal)];
  const removed = new Set(JSON.parse(seen[0].stdout || '{}').removed?.map(({ id }) => id));
  const kept = jobs.filter((job) => !job.removed && !removed.has(job.id));
  await shareOut(kept, async ({ id }) => seen.push(await clients.sortie(['pull', id, '--all'], signal)));
  return [...seen, await clients.sortie(['gc', '--json'], signal)];
}
