import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { vi } from 'vitest';
import { Simulation, seeded } from './world.ts';

// The project is no repository, and a real process would not keep to simulated time.
vi.mock('../../../src/snapshot/git-state.ts', async (original) => ({
  ...(await original()),
  readGitState: async () => undefined,
}));

/** Runs `work` in a world that `seed` decides. */
export async function simulate<T>(seed: number, work: (world: Simulation) => Promise<T>): Promise<T> {
  // The ledger flushes each record, which costs nothing in memory.
  const folder = mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'sortie-simulation-'));
  const random = seeded(seed);
  const real = Math.random;
  Math.random = random;
  try {
    return await work(new Simulation(folder, random));
  } finally {
    Math.random = real;
    rmSync(folder, { recursive: true, force: true });
  }
}
