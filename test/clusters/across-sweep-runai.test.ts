import { join } from 'node:path';
import { runaiTarget } from '../support/runai-target.ts';
import { sh } from '../support/site.ts';
import { slurmCluster } from '../support/testbed.ts';
import { test } from '../support/world.ts';

const SWEEP = ['--sweep', 'n=0..3', ...sh('echo "{{n}} $SORTIE_JOB_ID" >ran')];
const OPTIONS = { timeout: 400_000 };

async function expectAllOn(cluster, { world, expect }, on) {
  const { stdout, stderr } = await world.sortie(['run', '--json', '--on', on, ...SWEEP]);
  for (const name of on.split(',')) expect(stderr).toContain(`2 tasks to ${name}`);
  const { id, state, collected, tasks } = JSON.parse(stdout);
  expect([state, collected]).toEqual(['succeeded', true]);
  expect(tasks.map((task) => task.cluster)).toEqual(Array(4).fill(cluster));
  for (const { index } of tasks) expect(world.output(id, `${index}/ran`)).toBe(`${index} ${id}.${index}\n`);
  expect(await world.json(['gc', id])).toMatchObject({ kept: [], failed: [] });
}

const [api, cli] = [runaiTarget('api'), runaiTarget('v2')];

test.concurrent('points that Slurm holds move to Run:ai', OPTIONS, async ({ world, expect }) => {
  world.configure({ clusters: { alpha: slurmCluster('alpha', { sbatch: ['--hold'] }), runai: api.cluster(world) } });
  await expectAllOn('runai', { world, expect }, 'alpha,runai');
});

test.concurrent('points leave a full pool of Run:ai', OPTIONS, async ({ world, expect }) => {
  const here = { type: 'local', root: join(world.root, 'root'), poll: '1s' };
  world.configure({ clusters: { here, runai: { ...cli.cluster(world), node_pools: ['full'] } } });
  await expectAllOn('here', { world, expect }, 'here,runai');
});
