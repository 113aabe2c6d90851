import { COUNTER } from '../contract/experiments.ts';
import { sh, test } from '../support/site.ts';
import { until } from '../support/world.ts';

test("a counter outlives Slurm's own time limit and a preemption, with no client", { timeout: 240_000 }, async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  world.write({ 'count.sh': COUNTER });
  const id = await world.submit(['--requeue', '--time', '1m', '--gpus', '4', ...sh('exec sh count.sh 3')]);
  const logs = (line) => until(line, () => site.lines(`root/jobs/${id}/log`).includes(line));
  await logs('at 2');
  await site.ssh('srun --partition=urgent --nodes=2 --gres=gpu:4 true </dev/null');
  await logs('done at 3 in attempt 3');
  expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded', attempt: 3 });
  expect(world.output(id, 'count')).toBe('3\n');
  expect(world.output(id, 'sortie.log').match(/^saved \d/gm)).toEqual(['saved 1', 'saved 2']);
});
