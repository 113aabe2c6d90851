import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';

const SETTLE_MS = 30_000;

/** Holds this many jobs behind one that runs on, lets things settle, and gives the keeper's pid. */
export async function holdJobs(workspace, count) {
  const submit = async (...args) => (await workspace.sortie(['run', '-d', ...args])).stdout.trim();
  const ids = [await submit('--', 'sleep', '600')];
  workspace.onDispose(() => workspace.sortie(['cancel', ...ids]));
  while (ids.length <= count) ids.push(await submit('--after', ids[0], '--', 'true'));
  await delay(SETTLE_MS);
  const keepers = readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(`keeper.cjs\0${workspace.home}`);
    } catch {
      return false;
    }
  });
  assert.equal(keepers.length, 1);
  return keepers[0];
}
