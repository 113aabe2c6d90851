import { test } from '../support/world.ts';

test('offers ids, flags and tools, and nothing under a broken configuration', async ({ world, expect }) => {
  const offered = async (...words) => (await world.sortie(['complete', '--', ...words])).stdout;
  const id = await world.submit(['--', 'true']);
  expect(await offered('logs', '-f', '')).toBe(`${id}\n`);
  expect(await offered('load', 'run', '--cou')).toBe('--count\n');
  expect([await offered('compat', 'cs'), await offered('compat', 'csub', '')]).toEqual(['csub\n', '']);
  world.write({ 'sortie.toml': 'broken' });
  expect(await world.sortie(['complete', '--', 'check', ''])).toEqual({ code: 0, stdout: '', stderr: '' });
});
