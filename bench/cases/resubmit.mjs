// `run -d` of a large tree with one file changed, against rsync and sbatch. Both hold their jobs in the queue.
import { useSlurm } from '../support/slurm.mjs';
import { HELD_JOB, writeTree } from '../support/tree.mjs';

async function setUp(workspace) {
  const { folder, remote, rsync, sbatch } = await useSlurm(workspace);
  return {
    beforeRound: (await writeTree(workspace)).change,
    sortie: async () => (await workspace.sortie(HELD_JOB)).ms,
    async baseline(round) {
      const links = round ? [`--link-dest=${folder}/${round - 1}`] : [];
      const copied = await rsync(['-a', '--exclude=.git', ...links], `${folder}/${round}`);
      const submitted = await remote(`cd ${folder}/${round} && ${sbatch} --hold --wrap true`);
      return copied.ms + submitted.ms;
    },
  };
}

export default { unit: 'ms', target: { ratio: 0.35 }, rounds: 15, warmUps: 2, setUp };
