import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { sh } from '../contract/jobs.ts';
import { test } from '../support/world.ts';

test.concurrent("a name means this project's job in every verb, and another's needs its id", async ({
  world,
  expect,
}) => {
  const cwd = join(world.root, 'other');
  mkdirSync(cwd);
  const id = await world.submit(['--name', 'prep', '--', 'sleep', '300']);
  const commands = [
    ...['cancel', 'wait', 'rerun', 'gc'].map((verb) => [verb, 'prep']),
    ...['pre', 'prep-', id.slice(0, -5), 'prep.0'].map((word) => ['cancel', word]),
    ...['--after', '--from'].map((flag) => ['run', flag, 'prep', '--', 'true']),
  ];
  for (const args of commands)
    expect(await world.sortie(args, { cwd }), args.join(' ')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`For the one in ${world.project}, write ${id}.`),
    });
  expect(await world.json(['status', id.slice(0, -2)], { cwd })).toMatchObject({ id, exitCode: null });

  const own = await world.json(['run', '--name', 'prep', '--', 'true'], { cwd });
  for (const word of ['prep', 'pr']) {
    expect((await world.json(['status', word], { cwd })).id).toBe(own.id);
    expect((await world.json(['status', word])).id).toBe(id);
  }
});

test.concurrent('a key stands for one request', async ({ world, expect }) => {
  const run = (...args) => world.sortie(['run', '--key', 'k', '--name', 'job', ...args]);
  expect(await run(...sh('echo ran'))).toMatchObject({ code: 0, stdout: 'ran\n' });
  world.configure({ clusters: { other: { type: 'local' } } });
  const others = {
    command: sh('echo other'),
    env: ['-e', 'LR=1', ...sh('echo ran')],
    time: ['--time', '1h', ...sh('echo ran')],
    cluster: ['--on', 'other', ...sh('echo ran')],
  };
  for (const [field, args] of Object.entries(others))
    expect(await run(...args)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(`in: ${field}.`) });
  expect(await run(...sh('echo ran'))).toMatchObject({ code: 0, stdout: 'ran\n' });
  expect(await world.json(['ls'])).toHaveLength(1);
});
