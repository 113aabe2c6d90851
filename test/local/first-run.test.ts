import { test } from '../support/world.ts';

test('runs a job with no configuration, and brings its file home', async ({ world, expect }) => {
  const job = await world.json(['run', '--', 'sh', '-c', 'echo hello; echo 42 > result.txt']);
  expect(job).toMatchObject({ cluster: 'local', state: 'succeeded', exitCode: 0 });
  expect(world.output(job.id, 'result.txt')).toBe('42\n');
  expect(world.output(job.id, 'sortie.log')).toBe('hello\n');
});
