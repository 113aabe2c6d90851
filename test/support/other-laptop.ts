import { copyFileSync, existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import type { TestContext } from 'vitest';
import { World } from './world.ts';

/** The same user on another machine: the configuration as it is now, with an empty ledger and a project elsewhere. */
export function otherLaptop(world: World, onTestFinished: TestContext['onTestFinished']): World {
  const other = new World();
  copyFileSync(world.configFile, other.configFile);
  const sortie = other.sortie.bind(other);
  const runs = join(world.project, 'sortie-runs');
  // The two share one disk, on which `adopt` would take the first machine's project for this one's too.
  other.sortie = (args, options) => {
    if (args[0] !== 'adopt' || !existsSync(runs)) return sortie(args, options);
    renameSync(runs, `${runs}-hidden`);
    return sortie(args, options).finally(() => renameSync(`${runs}-hidden`, runs));
  };
  onTestFinished(() => other.dispose());
  return other;
}

/** Adopts, and gives the ids of the jobs that are new to that machine. */
export async function adopted(world: World, ...clusters: string[]): Promise<string[]> {
  return (await world.json(['adopt', ...clusters])).jobs.map(({ id }) => id);
}
