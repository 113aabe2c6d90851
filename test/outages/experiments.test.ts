import { readdirSync } from 'node:fs';
import { COUNTER, loggingTask, tally, upTo } from '../contract/experiments.ts';
import { casesOn } from '../support/cases.ts';
import { kubeTarget } from '../support/kube-target.ts';
import { sh, test } from '../support/site.ts';
import { until } from '../support/world.ts';

// Each of these takes much of a host, so they run side by side on different ones.
const folderOf = (site) => ({ path: site.dir, clientPath: site.path('') });
const queuedNames = async (site, id) =>
  (await site.admin('squeue --all -h -o %j')).split('\n').filter((name) => name.startsWith(id));

test.concurrent("a counter outlives Slurm's own time limit and a preemption, with no client", {
  timeout: 240_000,
}, async ({ world, siteOn, expect }) => {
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

test.concurrent('B10 splits 250 points on beta, and runs each once within --max-parallel, though the client is killed', {
  timeout: 400_000,
}, async ({ world, siteOn, expect }) => {
  const site = siteOn('beta');
  site.shim('sbatch', `case $* in *.101-*) touch $here/halfway; ${site.gate()} ;; esac; exec $real "$@"`);
  const run = world.start(['run', '--sweep', 'n=1..250', '--max-parallel', '12', ...loggingTask(folderOf(site))]);
  await site.appears('halfway');
  run.child.kill('SIGKILL');
  site.write('go');
  const job = await world.json(['wait']);
  expect([job.state, job.tasks.length]).toEqual(['succeeded', 250]);
  expect(tally(folderOf(site)).started).toEqual(upTo(250));
  expect(tally(folderOf(site)).mostAtOnce).toBeLessThanOrEqual(12);
  expect(site.lines(`root/jobs/${job.id}/arrays`).map((line) => line.split(' ').slice(0, 2).join('-'))).toEqual([
    '0-100',
    '101-201',
    '202-249',
  ]);
  await until('the arrays to leave', async () => (await queuedNames(site, job.id)).length === 0);
  await world.json(['gc']);
  expect(readdirSync(site.path('root/jobs'))).toEqual([]);
});

casesOn(kubeTarget('kube', {}))(
  'runs each of 20 points once, within --max-parallel, through Kueue',
  async ({ world, expect, target }) => {
    const folder = target.lastingFolder(world);
    const job = await world.json([
      'run',
      '--queue',
      'cpu-queue',
      '--sweep',
      'n=1..20',
      '--max-parallel',
      '4',
      ...loggingTask(folder),
    ]);
    expect(job.state).toBe('succeeded');
    expect(tally(folder).started).toEqual(upTo(20));
    expect(tally(folder).mostAtOnce).toBeLessThanOrEqual(4);
  },
);
