import { sh } from '../contract/jobs.ts';
import { test as base, until, World } from './world.ts';

/** `other` is a second laptop: it shares no state with `world`. */
export const test = base.extend<{ other: World }>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  other: async ({}, use) => {
    const other = new World();
    await use(other);
    await other.dispose();
  },
});

/** A job that says where it runs, and stays until it is cancelled. */
export const HOLD = sh('echo "on $(uname -n) gpus $CUDA_VISIBLE_DEVICES."; exec sleep 300');

/** Waits for a `HOLD` job to start, and gives such as `box1 0,2`. */
export function placeOf(world: World, id: string): Promise<string> {
  return until(`${id} to start`, async () =>
    /on (\S+) gpus (\S*)\./
      .exec((await world.sortie(['logs', id])).stdout)
      ?.slice(1)
      .join(' '),
  );
}

/** Waits until a queued job gives this reason, and gives the job. */
export function waitsFor(world: World, id: string, reason: RegExp) {
  return until(`${id} to wait for ${reason}`, async () => {
    const job = await world.json(['status', id]);
    if (job.startedAt || job.exitCode !== null) throw new Error(`${id} did not wait: ${JSON.stringify(job)}`);
    return reason.test(job.detail) && job;
  });
}
