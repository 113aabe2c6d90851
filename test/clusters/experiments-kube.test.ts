import { arrayCases, statesById } from '../contract/arrays.ts';
import { folderCases, sweepCases } from '../contract/experiments.ts';
import { casesOn } from '../support/cases.ts';
import { test } from '../support/kube-site.ts';
import { kubeTarget } from '../support/kube-target.ts';
import { sh } from '../support/site.ts';

const bare = casesOn(kubeTarget('kube', {}));
const withWorkspace = casesOn(kubeTarget('kube', { workspace: 'workspace' }), 'kube with a workspace');

sweepCases(bare);
folderCases(withWorkspace);
if (process.env.SORTIE_TEST_ALL) {
  sweepCases(withWorkspace);
  arrayCases(bare);
  arrayCases(withWorkspace);
  sweepCases(casesOn(kubeTarget('kube', { workspace: 'none' }), 'kube without a workspace'));
}

test.concurrent('runs as many tasks as the quota allows, and fetches outputs that a pod holds', async ({
  world,
  kubeWith,
  expect,
}) => {
  const kube = kubeWith({ workspace: 'none' });
  const flags = ['--queue', await kube.queueForOneGpu(), '--gpus', '1', '--sweep', 'n=1,2'];
  const job = await world.json(['run', ...flags, ...sh('head -c {{n}}100000 /dev/zero >large')]);
  expect([0, 1].map((task) => world.output(job.id, `${task}/large`).length)).toEqual([1_100_000, 2_100_000]);
  await kube.cleared(job.id);
});

test.concurrent('refuses or announces what Kubernetes cannot do for a sweep or a requeue', async ({
  world,
  kubeWith,
  expect,
}) => {
  kubeWith({ workspace: 'none' });
  const spread = await world.sortie(['run', '--nodes', '2', '--sweep', 'n=1,2', '--', 'true']);
  expect(spread).toMatchObject({ code: 2, stderr: expect.stringContaining('multi-node sweep') });
  const requeued = await world.sortie(['run', '--requeue', ...sh('exit 3')]);
  expect(requeued).toMatchObject({ code: 3, stderr: expect.stringContaining('each attempt starts in a fresh folder') });
  const broken = await world.json(['run', '--image', 'Not An Image', '--sweep', 'n=1,2', '--', 'true']);
  expect([broken.reason, ...broken.tasks.map(({ state }) => state)]).toEqual(['image', 'failed', 'failed']);
});

bare('runs an array by its own ids in one folder', async ({ world, expect }) => {
  const job = await world.json(['run', '--sbatch=--array=3,7', ...sh('echo $SLURM_ARRAY_TASK_ID >>ids')]);
  expect([statesById(job), world.output(job.id, 'ids').split('\n').sort()]).toEqual([
    { 3: 'succeeded', 7: 'succeeded' },
    ['', '3', '7'],
  ]);
  expect((await world.json(['status', `${job.id}.7`])).endedAt).toEqual(expect.any(String));
});
