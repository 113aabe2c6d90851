// `sortie ls` with 10,000 finished jobs in the ledger, against starting Node.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const JOBS = 10_000;

/** Copies the record of a real job, under other ids. */
async function setUp(workspace) {
  const { id } = JSON.parse((await workspace.sortie(['run', '--json', '--', 'true'])).stdout);
  const folder = join(workspace.home, 'jobs');
  const [file] = readdirSync(folder);
  const record = readFileSync(join(folder, file), 'utf8');
  for (let copy = 1; copy < JOBS; copy++) {
    const other = `copy-${String(copy).padStart(6, '0')}`;
    writeFileSync(join(folder, file.replace(id, other)), record.replaceAll(id, other));
  }
  assert.equal(JSON.parse((await workspace.sortie(['ls', '--all', '--json'])).stdout).length, JOBS);
  return {
    sortie: async () => (await workspace.sortie(['ls'])).ms,
    baseline: async () => (await workspace.run(['node', '-e', '0'])).ms,
  };
}

export default { unit: 'ms', target: { ratio: 3 }, rounds: 40, warmUps: 3, setUp };
