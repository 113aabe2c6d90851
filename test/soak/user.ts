import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type Clients, type Seen, SORTIE_FAILED, within } from './clients.ts';
import type { Grounds } from './grounds.ts';
import type { Submission } from './plan.ts';

const RETRY_MS = 1500;
/** A job that is to be cancelled stays for this long, so that most cancels find it running. */
const LINGER_SECONDS = 4;
const MOST_USERS = 16;

/** Makes one submission as a user would, and gives all that they saw. */
export async function submit(grounds: Grounds, clients: Clients, submission: Submission, signal: AbortSignal) {
  const { number, on, tasks, code, lines, bytes, wantsGpu, startsLate, tries } = submission;
  const { nodes, retries, failures, extras, cancel } = submission;
  const project = grounds.project(submission);
  // An edit, so that there is something to upload. The disk may be full.
  await writeFile(join(project, `edit-${number % 8}`), `${number}`).catch(() => {});
  const flags = [
    ...['--on', on, '--name', `${grounds.name}-${number}`, '--key', `${number}`],
    ...(tasks ? ['--sweep', `task=0..${tasks - 1}`] : []),
    ...(nodes > 1 ? ['--nodes', `${nodes}`] : []),
    ...(retries ? ['--retries', `${retries}`] : []),
    ...(extras === 'named' ? ['--outputs', 'out', '--outputs', 'result-*'] : []),
    ...(wantsGpu ? ['--gpus', '1'] : []),
    ...(startsLate ? ['--sbatch=--begin=now+3'] : []),
  ];
  const words = [number, tasks ? '{{task}}' : 0, code, lines, bytes, failures, extras, cancel ? LINGER_SECONDS : 0];
  const command = ['sh', 'job.sh', ...words.map(String)];
  return tryRunning(clients, [...flags, '--', ...command], tries, project, signal);
}

/** Gives `sortie run` these words again and again, until it ends as the job did or the tries run out. */
export async function tryRunning(
  clients: Clients,
  words: string[],
  tries: Submission['tries'],
  project: string,
  signal: AbortSignal,
) {
  const seen: Seen[] = [];
  for (const { isDetached, killAfterMs } of tries) {
    const args = ['run', ...(isDetached ? ['-d'] : []), ...words];
    const last = await clients.sortie(args, within(killAfterMs, signal), project);
    seen.push(last);
    if (signal.aborted || (last.code !== null && last.code !== SORTIE_FAILED)) break;
    if (last.code === SORTIE_FAILED) await delay(RETRY_MS);
  }
  return seen;
}

/** Comes back once all is mended, and waits for every job that sortie lists. */
export async function comeBack(clients: Clients, signal: AbortSignal) {
  const listing = await clients.sortie(['ls', '--all', '--json'], signal);
  if (listing.code !== 0) throw new Error(`sortie ls failed: ${listing.stderr}`);
  const jobs = [];
  await shareOut(JSON.parse(listing.stdout), async (listed) => {
    const seen = await clients.sortie(['wait', '--json', listed.id], signal);
    const answer = JSON.parse(seen.stdout || '{}');
    jobs.push({ ...(answer.id ? answer : listed), seen });
  });
  return jobs;
}

/** Several users work through a list. A short one gets fewer, or all of it would meet every fault at once. */
export async function shareOut(items, work) {
  const users = Math.min(MOST_USERS, Math.ceil(items.length / 4));
  const queue = items.values();
  const user = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: users }, user));
}
