import { copyFileSync } from 'node:fs';
import type { TestContext } from 'vitest';
import { World } from './world.ts';

/** The same user on another machine: the configuration as it is now, with an empty ledger and a project elsewhere. */
export function otherLaptop(world: World, onTestFinished: TestContext['onTestFinished']): World {
  const other = new World();
  copyFileSync(world.configFile, other.configFile);
  onTestFinished(() => other.dispose());
  return other;
}

/** Adopts, and gives the ids of the jobs that are new to that machine. */
export async function adopted(world: World, ...clusters: string[]): Promise<string[]> {
  return (await world.json(['adopt', ...clusters])).jobs.map(({ id }) => id);
}
