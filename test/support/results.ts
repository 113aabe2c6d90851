import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { inject } from 'vitest';
import { until, type World } from './world.ts';

const NOBODY = 65534;

/** Runs a local job to its end, with no client that fetches anything. `work` is where it ran. */
export async function endUnfetched(world: World, args: string[]) {
  const job = await world.json(['run', '-d', ...args]);
  await until('the job to end', async () => (await world.json(['status', job.id])).exitCode !== null);
  return { ...job, work: join(job.remoteDir, 'work') };
}

/** Root can read every folder, so under root the world's commands run as `nobody` from here on. */
export function dropRoot(world: World): void {
  if (process.getuid() !== 0) return;
  chmodSync(inject('dist'), 0o755);
  execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, world.root]);
  world.env.HOME = world.root;
  const start = world.start.bind(world);
  const through = ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'];
  world.start = (args, options) => start(args, { ...options, through });
}

export function appears(path: string) {
  return until(path, () => existsSync(path));
}

/** Runs gc, and gives what it says of the one job that it must have kept. */
export async function keptBy(world: World, ...args: string[]) {
  const { kept, removed } = await world.json(['gc', ...args]);
  if (kept.length !== 1 || removed.length) throw new Error(`gc gave ${JSON.stringify({ kept, removed })}`);
  return kept[0];
}

/** Runs gc, and gives the ids that it removed, or else why it kept them. */
export async function removedBy(world: World, ...args: string[]) {
  const { kept, removed } = await world.json(['gc', ...args]);
  return [...removed.map(({ id }) => id), ...kept.map(({ why }) => why)];
}
