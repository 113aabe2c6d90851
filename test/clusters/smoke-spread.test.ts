import { COUNT, test } from '../support/race-track.ts';
import { sh } from '../support/site.ts';

test('a cluster that refuses a sweep is left out, and the others run its points', async ({ world, track, expect }) => {
  const on = ['--on', 'alpha,beta,alpha/no-such-queue'];
  const { code, stderr } = await world.sortie(['run', ...on, '--sweep', 'n=1..3', ...sh(`${COUNT} # {{n}}`)]);
  expect(code, stderr).toBe(0);
  expect(stderr).toContain('alpha/no-such-queue is left out');
  const { id, tasks } = await world.json(['status']);
  expect(track.runs().sort()).toEqual(tasks.map(({ index, cluster }) => `${id}.${index} ${cluster}`));
});
