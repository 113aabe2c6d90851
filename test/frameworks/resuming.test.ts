import { test } from '../support/site.ts';
import { until } from '../support/world.ts';
import {
  expectOneRun,
  leavesQueue,
  makesSteps,
  STEPS,
  stepsOf,
  submitRecipe,
  watching,
  writeRecipe,
} from './recipes.ts';

for (const recipe of ['Lightning', 'Hugging Face Trainer']) {
  test(`${recipe} is one run of 4 ranks, through a preemption and a time limit`, async ({
    world,
    siteOn,
    takeOwnedNodes,
    expect,
  }) => {
    await takeOwnedNodes('alpha');
    const site = siteOn('alpha');
    site.configure(watching(site.dir, 3));
    const id = await submitRecipe(world, writeRecipe(world, recipe), '--queue grace');
    await makesSteps(site, id);
    await site.ssh('srun -p owner -N2 --exclusive true </dev/null');
    await leavesQueue(site, id);

    const job = await world.json(['wait', id]);
    const log = world.output(id, 'sortie.log');
    expect(job, log).toMatchObject({ state: 'succeeded', attempt: 3 });
    expect(log.match(/ended at step \d+/g)).toEqual(Array(4).fill(`ended at step ${STEPS}`));
    expectOneRun(expect, site.path(''), id, 4, [1, 2, 3]);
    // tqdm's bar has a line for each of its states.
    if (recipe !== 'Lightning') expect(log).toMatch(/^0: .*\d\/\d+ .*\n0: .*\d\/\d+ /m);
  });
}

const AS_SHOWN = (line) => line;
const ONE_NODE = (line) => line.replace('--nodes 2 --gpus 2 --per-gpu', '--gpus 2');
const TWO_DEVICES = (script) => script.replace('max_steps=STEPS', '$&, devices=2');

for (const [title, recipe, ranks, command, script] of [
  ['accelerate', 'accelerate', 4, AS_SHOWN, AS_SHOWN],
  ['torchrun', 'torchrun', 4, AS_SHOWN, AS_SHOWN],
  ['Lightning in one process', 'Lightning', 1, (line) => ONE_NODE(line).replace('gpus 2', 'gpus 1'), AS_SHOWN],
  ['Lightning with processes of its own', 'Lightning', 2, ONE_NODE, TWO_DEVICES],
  ['Lightning under torchrun', 'Lightning', 2, (line) => ONE_NODE(line).replace('python', 'torchrun'), AS_SHOWN],
] as const) {
  test(`${title} goes on after a time limit`, async ({ world, siteOn, expect }) => {
    const site = siteOn('alpha');
    site.configure(watching(site.dir, 2));
    const id = await submitRecipe(world, command(writeRecipe(world, recipe, script)));
    await leavesQueue(site, id);
    expect(await world.json(['wait', id]), world.output(id, 'sortie.log')).toMatchObject({ exitCode: 0, attempt: 2 });
    expectOneRun(expect, site.path(''), id, ranks, [1, 2]);
  });
}

test('Lightning goes on after a time limit on this machine, with workers that load its data', async ({
  world,
  expect,
}) => {
  world.use('local', watching(world.root, 2));
  const line = writeRecipe(world, 'Lightning', (script) => script.replace('shuffle=True', '$&, num_workers=1'));
  const id = await submitRecipe(world, line.replace(/--on.*--per-gpu/, '--tasks-per-node 2'));
  expect(await world.json(['wait', id]), world.output(id, 'sortie.log')).toMatchObject({ exitCode: 0, attempt: 2 });
  expectOneRun(expect, world.root, id, 2, [1, 2]);
});

test('each task of a Hydra sweep goes on after a time limit', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.configure(watching(site.dir, 2));
  const id = await submitRecipe(world, writeRecipe(world, 'Hydra'));
  expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
  for (const [task, rate] of ['0.01', '0.1'].entries()) {
    expect((await world.sortie(['logs', `${id}.${task}`])).stdout).toContain(`rate ${rate} reached step ${STEPS}\n`);
    expectOneRun(expect, site.path(''), `${id}.${task}`, 1, [1, 2]);
  }
});

test('Lightning saves at a TERM that also ends the workers that load its data', async ({ world, expect }) => {
  world.use('local', watching(world.root, 2));
  const line = writeRecipe(world, 'Lightning', (script) => script.replace('shuffle=True', '$&, num_workers=1'));
  const id = await submitRecipe(world, line.replace(/--on.*--per-gpu/, ''));
  await until('a first step', () => stepsOf(world.root, id, 0).length, 600_000);
  await world.sortie(['cancel', id]);
  await world.json(['wait', id]);
  expect(world.output(id, 'sortie.log')).toContain(`Lightning saved step ${stepsOf(world.root, id, 0).length} in`);
});
