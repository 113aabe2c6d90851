import assert from 'node:assert/strict';
import { join } from 'node:path';
import { DATA_BYTES } from './memory.mjs';
import { useSlurm } from './slurm.mjs';
import { COMMAND } from './workspace.mjs';

/**
 * Puts one large file on alpha. `sortie` and `tar` are commands that bring it to beta, and `checked(run)` gives what
 * `run` gives, once the file is seen to have arrived. It then removes the copy, so that no round writes back another's.
 */
export async function largeFileOnAlpha(workspace) {
  const alpha = await useSlurm(workspace);
  const beta = await addBeta(workspace, alpha);
  const [from, to] = [`${alpha.folder}/from`, `${beta.folder}/to`];
  const bytes = Number(process.env.BENCH_BYTES ?? DATA_BYTES);
  const sum = (
    await alpha.remote(`mkdir ${from} && cd ${from} && head -c ${bytes} /dev/urandom >data && sync data && cksum data`)
  ).stdout;
  return {
    sortie: [COMMAND, 'copy', `alpha:${from}`, `beta:${to}`],
    tar: ['sh', '-c', `${alpha.ssh} tar -cf - -C ${from} . | ${beta.ssh} 'mkdir ${to} && tar -xf - -C ${to}'`],
    async checked(run) {
      const value = await run();
      const { stdout } = await beta.remote(`cd ${to} && cksum data && rm -rf ${to}`);
      assert(stdout.endsWith(sum), 'The copy differs.');
      return value;
    },
  };
}

/** As `useSlurm`, which cannot take beta, where each ssh command prints a greeting first. */
async function addBeta(workspace, { cluster, folder }) {
  const ssh = ['ssh', '-F', cluster.ssh_config, '-o', 'BatchMode=yes', '-S', join(workspace.root, 'beta')];
  await workspace.run([...ssh, '-o', 'ConnectTimeout=5', '-MfN', '-E', '/dev/null', 'beta']);
  workspace.onDispose(() => workspace.run([...ssh, '-O', 'exit', 'beta']));
  const remote = (line) => workspace.run([...ssh, 'beta', line]);
  await remote(`mkdir ${folder}`);
  workspace.onDispose(() => remote(`rm -rf ${folder}`));
  workspace.configure({ defaults: { on: 'alpha' }, clusters: { alpha: cluster, beta: { ...cluster, ssh: 'beta' } } });
  await workspace.sortie(['login', 'beta']);
  workspace.onDispose(() => workspace.sortie(['logout', 'beta']));
  return { folder, remote, ssh: [...ssh, 'beta'].join(' ') };
}
