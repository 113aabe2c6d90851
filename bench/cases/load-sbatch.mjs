// `load run` of 1,000 held jobs, against eight loops of `sbatch` on the login node.
import { basename } from 'node:path';
import { AT_ONCE, timeLoad } from '../support/load.mjs';
import { useSlurm } from '../support/slurm.mjs';

const COUNT = 1000;

async function setUp(workspace) {
  const { remote, sbatch } = await useSlurm(workspace);
  const loop = `for n in $(seq ${COUNT / AT_ONCE}); do ${sbatch} --hold --output=/dev/null --wrap "sleep 1"; done`;
  async function baseline() {
    const { ms } = await remote(`for k in $(seq ${AT_ONCE}); do ${loop} & done >/dev/null; wait`);
    await remote(`scancel --me --name=${basename(workspace.root)}`);
    return ms;
  }
  return { sortie: (round) => timeLoad(workspace, round, COUNT, ['--sbatch=--hold', '--submit-only']), baseline };
}

export default { unit: 'ms', target: { ratio: 1.5 }, rounds: 3, warmUps: 0, setUp };
