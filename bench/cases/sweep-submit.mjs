// `run -d` of a sweep of 1,000 points, against that of one job. Both are held in the queue.
import { useSlurm } from '../support/slurm.mjs';

async function setUp(workspace) {
  await useSlurm(workspace);
  workspace.write('train.py', 'print("hi")\n');
  const submit = async (flags) => {
    const { ms, stdout } = await workspace.sortie(['run', '-d', '--sbatch=--hold', ...flags, '--', 'echo', '{{n}}']);
    await workspace.sortie(['cancel', stdout.trim()]);
    return ms;
  };
  return { sortie: () => submit(['--sweep', 'n=1..1000']), baseline: () => submit(['--set', 'n=1']) };
}

export default { unit: 'ms', target: { ratio: 2 }, rounds: 15, warmUps: 1, setUp };
