import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { folderCases, loggingTask, sweepCases, tally, upTo } from '../contract/experiments.ts';
import { sh } from '../contract/jobs.ts';
import { casesOn } from '../support/cases.ts';
import { localTarget } from '../support/local-target.ts';
import { pathsIn } from '../support/tree.ts';

const it = casesOn(localTarget);
sweepCases(it);
folderCases(it);

it('runs each point once in a pool of the given size, and then removes their secrets', async ({
  world,
  expect,
  target,
}) => {
  const folder = target.lastingFolder(world);
  const args = [
    '--sweep',
    'n=1..12',
    '--max-parallel',
    '3',
    '--secret',
    'TOKEN',
    ...loggingTask(folder, '[ "$TOKEN" = t ] || exit; sleep 0.2'),
  ];
  const id = await world.submit(args, { env: { TOKEN: 't' } });
  await world.reaches(id, 'succeeded');
  expect(tally(folder).started).toEqual(upTo(12));
  expect(tally(folder).mostAtOnce).toBeLessThanOrEqual(3);
  expect(pathsIn(world.home).filter((path) => path.includes('secrets'))).toEqual([]);
});

it('gives each slot of a pool its own free GPUs', async ({ world, expect, target }) => {
  const env = { PATH: `${join(import.meta.dirname, '../support/stand-ins')}:${world.env.PATH}` };
  const { path } = target.lastingFolder(world);
  const line = `echo $CUDA_VISIBLE_DEVICES | tee -a ${path}/in; until [ "$(wc -l <${path}/in)" -ge 2 ]; do sleep 0.1; done`;
  const { stdout } = await world.sortie(['run', '--gpus', 'h100:1', '--sweep', 'n=1..4', ...sh(line)], { env });
  expect(new Set(stdout.match(/\d$/gm))).toEqual(new Set(['0', '2']));
});

it('stops after the stated numbers of retries and attempts', async ({ world, expect }) => {
  const retried = await world.sortie(['run', '--retries', '2', ...sh('echo x >>tries; wc -l <tries; exit 7')]);
  expect(retried).toMatchObject({ code: 7, stdout: '1\nsortie: attempt 2\n2\nsortie: attempt 3\n3\n' });
  const flags = ['--requeue', '--max-attempts', '2', '--time', '2s', '--warn-signal', 'usr2'];
  expect(await world.json(['run', ...flags, '--', 'sleep', '300'])).toMatchObject({
    reason: 'timeout',
    exitCode: 124,
    attempt: 2,
  });
  expect(await world.json(['run', '--requeue', ...sh('exit 7')])).toMatchObject({ exitCode: 7, attempt: 1 });
});

it('reruns the same bytes with fresh secrets, until gc has removed them', async ({ world, expect }) => {
  world.write({
    'sortie.toml': '[jobs.a]\nrun = "cat data; echo $TOKEN {{x}}"\nparams = { x = 1.0 }\nenv_file = "keys"',
    data: 'old ',
    keys: 'TOKEN=one',
  });
  const { id } = await world.json(['run', 'a']);
  world.write({ 'sortie.toml': '', data: 'new ', keys: 'TOKEN=two' });
  expect((await world.sortie(['rerun', id])).stdout).toBe('old two 1.0\n');
  expect((await world.sortie(['rerun', id, '--failed'])).code).toBe(2);
  for (const pack of readdirSync(join(world.home, 'packs'))) rmSync(join(world.home, 'packs', pack));
  expect(await world.sortie(['rerun', id])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('gc has removed'),
  });
});

it('cancels a held job, and refuses what cannot be combined', async ({ world, expect }) => {
  const first = await world.submit(['--', 'sleep', '300']);
  const held = await world.sortie(['run', '-d', '--after', first, '--', 'true']);
  expect(held.stderr).toContain('must be on to send it');
  expect(await world.json(['cancel', held.stdout.trim()])).toMatchObject([{ state: 'cancelled', nativeId: null }]);
  world.write({ 'array.sh': '#!/bin/sh\n#SBATCH --array=1-2\ntrue\n' });
  const refusals = [
    [['run', '--after', 'nobody', '--', 'true'], 'no job nobody'],
    [['run', '--on', 'local,local/x', '--script', 'array.sh'], 'An array cannot race'],
    [['logs', `${first}.3`], 'not a sweep'],
    [
      ['cancel', `${await world.submit(['--after', first, '--sweep', 'n=1,2', '--', 'true'])}.1`],
      'not on its cluster yet',
    ],
    [['rerun', first, '--failed'], 'is not over'],
    [['run', '--max-attempts', '3', '--', 'true'], 'without requeue'],
  ];
  for (const [args, words] of refusals)
    expect(await world.sortie(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
});

it("keeps a sweep whose --outputs match nothing, an edit of a task's output, and old metrics apart", async ({
  world,
  expect,
}) => {
  world.write({ 'metrics.json': '{"loss": 0}' });
  const run = await world.sortie([
    'run',
    '--sweep',
    'n=1,2',
    '--outputs',
    'reslts/*',
    ...sh('mkdir results; echo {{n}} >results/a'),
  ]);
  expect(run.stderr).toContain('matches reslts/*');
  expect((await world.json(['gc'])).kept).toHaveLength(1);
  expect((await world.json(['pull', 'results/*'])).files.sort()).toEqual(['0/results/a', '1/results/a']);
  expect((await world.sortie(['status'])).stdout).not.toContain('loss');

  const id = await world.submit(['--sweep', 'n=1,2', ...sh('echo made >out')]);
  await world.json(['wait', `${id}.0`]);
  world.write({ [`sortie-runs/${id}/0/out`]: 'edited' });
  await world.json(['wait', id]);
  expect([0, 1].map((task) => world.output(id, `${task}/out`))).toEqual(['edited', 'made\n']);
});

it('refuses to wait for a sweep that has a failed task', async ({ world, expect }) => {
  const id = await world.submit(['--sweep', 'n=1,2', '--max-parallel', '2', ...sh('[ {{n}} = 2 ] && sleep 300')]);
  await world.json(['wait', `${id}.0`]);
  expect(await world.sortie(['run', '--after', id, '--', 'true'])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining('A task of'),
  });
});
