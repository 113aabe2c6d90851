import { sh } from '../support/site.ts';
import { test } from '../support/two-clusters.ts';

test("--from brings a Slurm job's folder to a pod", async ({ world, clusters, expect }) => {
  clusters.slurm('alpha');
  clusters.kube();
  world.write({ 'code.txt': 'code\n' });
  const first = await world.submit(['--on', 'alpha', ...sh('echo whole >model')]);
  const heir = await world.sortie([
    'run',
    '--on',
    'kube',
    '--from',
    first,
    ...sh('cd "$SORTIE_FROM"; cat code.txt model'),
  ]);
  expect(heir).toMatchObject({ code: 0, stdout: 'code\nwhole\n', stderr: expect.stringContaining('must be on') });
});
