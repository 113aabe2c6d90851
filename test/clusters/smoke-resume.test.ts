import { test } from '../support/two-clusters.ts';

test('a batch script goes on from its checkpoint on another cluster, with another parameter', async ({
  world,
  clusters,
  expect,
}) => {
  clusters.slurm('alpha');
  clusters.slurm('beta');
  world.write({
    'job.sh':
      '#!/bin/sh\n#SBATCH --time=2 --job-name=to-{{word}}\necho {{word}} "$SLURM_JOB_NAME" >>ckpt\ncat ckpt\nexit 3\n',
  });
  const first = await world.json(['run', '--on', 'alpha', '--template', 'job.sh', '--set', 'word=one']);
  const resumed = await world.sortie(['resume', first.id, '--on', 'beta', '--set', 'word=two']);
  expect(resumed).toMatchObject({ code: 3, stdout: 'one to-one\ntwo to-two\n' });
});
