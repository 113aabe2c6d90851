// `run -d` of a tree that neither side has seen, against tar piped to ssh.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { useSlurm } from '../support/slurm.mjs';
import { HELD_JOB, writeTree } from '../support/tree.mjs';

async function setUp(workspace) {
  const { cluster, folder, remote, ssh } = await useSlurm(workspace);
  await writeTree(workspace);
  const pipe = `tar -c --exclude=.git . | ${ssh} 'mkdir ${folder}/tree && tar -xC ${folder}/tree'`;
  return {
    async beforeRound() {
      for (const name of ['packs', 'snapshots', 'cache'])
        rmSync(join(workspace.home, name), { recursive: true, force: true });
      await remote(`rm -rf ${folder}/tree ${cluster.root}/packs/* ${cluster.root}/jobs/*/packs; sync`);
    },
    sortie: async () => (await workspace.sortie(HELD_JOB)).ms,
    baseline: async () => (await workspace.run(['sh', '-c', pipe])).ms,
  };
}

export default { unit: 'ms', target: { ratio: 1.5 }, rounds: 9, warmUps: 1, setUp };
