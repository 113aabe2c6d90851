import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathsIn } from '../support/tree.ts';
import { test } from '../support/world.ts';

test.concurrent('a flag that would be dropped is refused, and nothing is submitted', async ({ world, expect }) => {
  const refusals: [string, RegExp][] = [
    ['--queue main --cpus 64 --memory 500G', /--queue would have no effect.*\nName a cluster with --on/],
    ['--on local --queue main --dry-run', /--queue would have no effect: .*local is this machine/],
    ['--from a --from b', /--from a and --from b cannot both hold/],
    ['-t 1h --time=2h', /--time 1h and --time 2h/],
    ['--preemptible --no-preemptible', /cannot both hold/],
  ];
  for (const [flags, words] of refusals)
    expect(await world.sortie(['run', ...flags.split(' '), '--', 'true'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(words),
    });
  expect((await world.json(['run', '--validate-only', '--account', 'lab', '--', 'true'])).ok).toBe(false);
  expect(await world.json(['ls'])).toEqual([]);

  const { id } = await world.json(['run', '-t', '1h', '-t', '1h', '--', 'true']);
  expect((await world.sortie(['rerun', id, '--queue', 'main'])).stderr).toContain('--queue would have no effect');
  expect(await world.json(['ls'])).toHaveLength(1);
});

test.concurrent('-e NAME is kept nowhere, and a rerun reads it afresh', async ({ world, expect }) => {
  const flags = ['-e', 'VALUE', '-e', 'EMPTY', '-e', 'HF_TOKEN=hunter2-token'];
  const command = ['--', 'sh', '-c', `echo "$VALUE|\${EMPTY-unset}|$HF_TOKEN" | tr a-z A-Z`];
  const env = { VALUE: 'hunter2-first', EMPTY: '', HF_TOKEN: 'hunter2-token' };
  expect((await world.sortie(['run', ...flags, ...command], { env })).stdout).toBe('HUNTER2-FIRST||HUNTER2-TOKEN\n');
  const again = await world.sortie(['rerun'], { env: { ...env, VALUE: 'hunter2-second' } });
  expect(again.stdout).toBe('HUNTER2-SECOND||HUNTER2-TOKEN\n');
  expect(await world.sortie(['rerun'])).toMatchObject({ code: 2, stderr: expect.stringContaining('is not set here') });

  for (const args of [
    ['status', '--request'],
    ['status', '--json'],
    ['run', '--dry-run', ...flags, ...command],
  ])
    expect(await world.sortie(args, { env })).toMatchObject({
      code: 0,
      stdout: expect.not.stringContaining('hunter2'),
    });
  const leaking = pathsIn(world.home).filter((path) =>
    readFileSync(join(world.home, path), 'utf8').includes('hunter2'),
  );
  expect(leaking).toEqual([]);
});
