// `run -d` of a large tree with one file changed, against rsync and sbatch. Both hold their jobs in the queue.
import { randomBytes } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { useSlurm } from '../support/slurm.mjs';

const FOLDERS = 100;
const FILES_PER_FOLDER = 100;
const FILE_BYTES = 5000;
/** sortie reads a file again if it was written too recently for its timestamps to be trusted. */
const SETTLE_MS = 3000;

async function setUp(workspace) {
  const { folder, remote, rsync, sbatch } = await useSlurm(workspace);
  for (let index = 0; index < FOLDERS * FILES_PER_FOLDER; index++) {
    workspace.write(`package${index % FOLDERS}/module${index}.py`, randomBytes(FILE_BYTES / 2).toString('hex'));
  }
  const identity = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.org', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], [...identity, '-c', 'gc.auto=0', 'commit', '-qm', 'Start']]) {
    await workspace.run(['git', ...args]);
  }
  await delay(SETTLE_MS);

  return {
    // The size changes too, as rsync would miss an edit within the same second.
    beforeRound: (round) => workspace.write('package0/module0.py', '#\n'.repeat(round + 1)),
    sortie: async () => (await workspace.sortie(['run', '-d', '--sbatch=--hold', '--', 'true'])).ms,
    async baseline(round) {
      const links = round ? [`--link-dest=${folder}/${round - 1}`] : [];
      const copied = await rsync(['-a', '--exclude=.git', ...links], `${folder}/${round}`);
      const submitted = await remote(`cd ${folder}/${round} && ${sbatch} --hold --wrap true`);
      return copied.ms + submitted.ms;
    },
  };
}

export default { unit: 'ms', target: { ratio: 0.6 }, rounds: 15, warmUps: 2, setUp };
