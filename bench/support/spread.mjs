import { setTimeout as delay } from 'node:timers/promises';
import { useSlurm } from './slurm.mjs';

/** Twelve rounds on the eight GPUs of one cluster's default partition. */
const SWEEP = ['-g', '1', '--sweep', 'n=1..96', '--', 'sh', '-c', 'sleep 7; : {{n}}'];

/** A sweep of sleeping tasks on alpha and beta against the same on alpha alone, from `run` until its results are here. */
export function spreadCase({ isOneFull, ratio }) {
  async function setUp(workspace) {
    const alpha = await useSlurm(workspace);
    const beta = await useSlurm(workspace, { host: 'beta-bash' });
    workspace.configure({ clusters: { alpha: alpha.cluster, beta: beta.cluster } });
    workspace.write('train.py', 'print("hi")\n');
    if (isOneFull) await fill(beta);
    const timed = async (on) => (await workspace.sortie(['run', '--on', on, ...SWEEP])).ms / 1000;
    return { sortie: () => timed('alpha,beta'), baseline: () => timed('alpha') };
  }
  return { unit: 's', target: { ratio }, rounds: 1, warmUps: 0, setUp };
}

/** The job is cancelled with the case's others. */
async function fill({ remote, sbatch, name }) {
  await remote(`${sbatch} --nodes=2 --gres=gpu:4 --output=/dev/null --wrap 'sleep 3600'`);
  while (!(await remote(`squeue -h --name=${name} -o %T`)).stdout.includes('RUNNING')) await delay(500);
}
