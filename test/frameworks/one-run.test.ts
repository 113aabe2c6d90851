import { test } from '../support/site.ts';
import { expectOneRun, SETTINGS, typed, watching, writeRecipe } from './recipes.ts';

const here = (line) => line.replace(/--on.*--per-gpu/, '--tasks-per-node 2');

for (const [recipe, gathered] of [
  ['JAX', '[0 1 2 3]'],
  ['MPI', '[0, 1, 2, 3]'],
]) {
  test(`${recipe} is one run on Slurm`, async ({ world, siteOn, expect }) => {
    siteOn('alpha', SETTINGS);
    const run = await typed(world, writeRecipe(world, recipe));
    expect(run.stdout.match(/^\d: ranks: .*/gm)?.sort(), run.stdout + run.stderr).toEqual(
      [0, 1, 2, 3].map((rank) => `${rank}: ranks: ${gathered}`),
    );
  });
}

test('mpirun starts the tasks itself', async ({ world, siteOn, expect }) => {
  siteOn('alpha', SETTINGS);
  const line = writeRecipe(world, 'MPI').replace(
    '--tasks-per-node 2 --',
    '--sbatch=--ntasks-per-node=2 -- mpirun -n 4',
  );
  const run = await typed(world, line);
  expect(run.stdout.match(/\[0, 1, 2, 3\]/g), run.stdout + run.stderr).toHaveLength(4);
});

test('JAX is one run on this machine', async ({ world, expect }) => {
  world.use('local', SETTINGS);
  const run = await typed(world, here(writeRecipe(world, 'JAX')));
  expect(run.stdout.match(/ranks: .*/g), run.stdout).toEqual(['ranks: [0 1]', 'ranks: [0 1]']);
});

for (const recipe of ['accelerate', 'Hugging Face Trainer']) {
  test(`${recipe} is one run on this machine`, async ({ world, expect }) => {
    world.use('local', watching(world.root, 1));
    const run = await typed(world, here(writeRecipe(world, recipe)));
    expect(run.code, run.stdout).toBe(0);
    expectOneRun(expect, world.root, (await world.json(['status'])).id, 2, [1]);
  });
}

for (const [recipe, request] of [
  ['Hugging Face Trainer', '--nodes 2 --gpus 1 -- python'],
  ['Lightning', '--nodes 2 --gpus 1 -- python'],
  ['torchrun', '--gpus 2 -- torchrun --standalone'],
  // Its launcher for CPUs needs mpirun, and this one is the one for GPUs.
  ['accelerate', '--gpus 2 -- accelerate launch --multi_gpu --num_processes 2'],
]) {
  test(`${recipe} is one run with ${request}`, async ({ world, siteOn, expect }) => {
    const site = siteOn('alpha');
    site.configure(watching(site.dir, 1));
    const run = await typed(
      world,
      writeRecipe(world, recipe).replace(/--nodes.* -- \w+/, `--time 9m --requeue ${request}`),
    );
    expect(run.code, run.stdout + run.stderr).toBe(0);
    expectOneRun(expect, site.path(''), (await world.json(['status'])).id, 2, [1]);
  });
}

test('a Lightning Trainer that would leave the ranks apart fails with the fix', async ({ world, expect }) => {
  world.use('local', watching(world.root, 1));
  const line = writeRecipe(world, 'Lightning', (script) => script.replace('max_steps=STEPS', '$&, devices=1'));
  expect(await typed(world, here(line))).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/would not train as one.*--per-gpu/),
  });
});

test("a batch script's own torchrun --standalone works on one of its two nodes", async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.configure(watching(site.dir, 1));
  writeRecipe(world, 'torchrun');
  world.write({ 'job.sh': '#!/bin/bash\n#SBATCH --nodes=2\nsrun -N1 torchrun --standalone train.py\n' });
  const job = await world.json(['run', '--script', 'job.sh']);
  expect(job).toMatchObject({ state: 'succeeded' });
  expectOneRun(expect, site.path(''), job.id, 1, [1]);
});
