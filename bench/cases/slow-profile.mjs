// `run -d` for an account whose profile takes 2 seconds, against one that has none. The warm-up is each one's first submission.
import { useSlurm } from '../support/slurm.mjs';
import { HELD_JOB } from '../support/tree.mjs';

async function setUp(workspace) {
  const slow = await useSlurm(workspace, { host: 'alpha-bash1' });
  const plain = await useSlurm(workspace, { host: 'alpha-bash2' });
  for (const { remote } of [slow, plain]) await remote('rm -f .profile .bashrc');
  await slow.remote(`echo 'sleep 2' >.profile`);
  workspace.onDispose(() => slow.remote('rm .profile'));
  workspace.configure({ clusters: { 'alpha-bash1': slow.cluster, 'alpha-bash2': plain.cluster } });
  workspace.write('train.py', 'print("hi")\n');
  const submit = async (host) => (await workspace.sortie(['run', '--on', host, ...HELD_JOB.slice(1)])).ms;
  return { sortie: () => submit('alpha-bash1'), baseline: () => submit('alpha-bash2') };
}

export default { unit: 'ms', target: { ratio: 1.2 }, rounds: 15, warmUps: 1, setUp };
