import { randomBytes } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';

const FILES_PER_FOLDER = 100;
const FILE_BYTES = 5000;
/** sortie reads a file again if it was written too recently for its timestamps to be trusted. */
const SETTLE_MS = 3000;

/** What a case submits, where the time should end at submission. */
export const HELD_JOB = ['run', '-d', '--sbatch=--hold', '--', 'true'];

/** Fills a project with files, all in git. `change(round)` then edits one. */
export async function writeTree(workspace, files = 10_000) {
  for (let index = 0; index < files; index++) {
    const path = `package${Math.floor(index / FILES_PER_FOLDER)}/module${index}.py`;
    workspace.write(path, randomBytes(FILE_BYTES / 2).toString('hex'));
  }
  const identity = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.org', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], [...identity, '-c', 'gc.auto=0', 'commit', '-qm', 'Start']]) {
    await workspace.run(['git', '-c', 'core.compression=0', ...args]);
  }
  await delay(SETTLE_MS);
  // The size changes too, as rsync would miss an edit within the same second.
  return { change: (round) => workspace.write('package0/module0.py', '#\n'.repeat(round + 1)) };
}
