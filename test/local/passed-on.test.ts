import { test } from '../support/world.ts';

test('a key stands for the value of a variable that is passed on', async ({ world, expect }) => {
  const run = (SEED) => world.sortie(['run', '--key', 'k', '-e', 'SEED', '--', 'true'], { env: { SEED } });
  expect([(await run('1')).code, (await run('1')).code]).toEqual([0, 0]);
  expect(await run('2')).toMatchObject({
    stderr: expect.stringContaining('differs from this job in: passed variables'),
  });
});
