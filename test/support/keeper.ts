import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readTextIfAny } from '../../src/system/files.ts';
import { until } from './world.ts';

const isAlive = (pid) => existsSync(`/proc/${pid}/exe`);

/** The pid of the live process that holds one of this world's locks, if there is one. */
export function holderOf(world, lock) {
  const pid = Number.parseInt(readTextIfAny(join(world.home, 'locks', lock)) ?? '', 10);
  return isAlive(pid) ? pid : undefined;
}

/** Waits until a job has a keeper, and gives its pid. */
export function keeperOf(world, id) {
  return until(`the keeper of ${id}`, () => holderOf(world, `keeper-${id}`));
}

export function exited(pid) {
  return until(`process ${pid} to end`, () => !isAlive(pid));
}

export async function killKeeper(world, id) {
  const pid = await keeperOf(world, id);
  process.kill(pid, 'SIGKILL');
  await exited(pid);
}
