// The remote calls of `status` for a sweep of 1,000 points, against those for one job.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useSlurm } from '../support/slurm.mjs';
import { COMMAND } from '../support/workspace.mjs';

async function setUp(workspace) {
  await useSlurm(workspace);
  const log = join(workspace.root, 'calls');
  const ssh = (await workspace.run(['sh', '-c', 'command -v ssh'])).stdout.trim();
  // `ssh -G` only reads the configuration.
  const counter = `#!/bin/sh\ncase " $* " in *" -G "*) ;; *) echo >>${log} ;; esac\nexec ${ssh} "$@"\n`;
  writeFileSync(join(workspace.root, 'ssh-counter'), counter, { mode: 0o755 });
  await workspace.run(['sh', '-c', 'mkdir ../bin && mv ../ssh-counter ../bin/ssh']);
  const counting = async (flags) => {
    const id = (await workspace.sortie(['run', '-d', '--sbatch=--hold', ...flags, '--', 'true'])).stdout.trim();
    return async () => {
      rmSync(log, { force: true });
      await workspace.run([COMMAND, 'status', id], { env: { PATH: `${workspace.root}/bin:${process.env.PATH}` } });
      return readFileSync(log, 'utf8').length;
    };
  };
  return { sortie: await counting(['--sweep', 'n=1..1000']), baseline: await counting([]) };
}

export default { unit: 'calls', target: { ratio: 1 }, rounds: 3, warmUps: 0, setUp };
