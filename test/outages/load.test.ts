import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { kubectl } from '../support/kube-admin.ts';
import { journalOf, loadRun, submittedNames } from '../support/load.ts';
import { test } from '../support/race-track.ts';
import { HELD } from '../support/site.ts';
import { until } from '../support/world.ts';

// Thousands of Workloads hold up Kueue's events, for every namespace, by more than a minute.
const COUNT = process.env.SORTIE_TEST_ALL ? 2000 : 30;

const PLACES = {
  alpha: async ({ alpha }) => ({
    flags: ['--on', 'alpha', HELD],
    names: async () => (await alpha.admin('squeue --all -h -o %j')).split('\n'),
  }),
  kube: async ({ kube }) => ({
    // The queue has quota for one GPU.
    flags: ['--on', 'kube', '--queue', await kube.queueForOneGpu(), '--gpus', '2'],
    names: async (kinds = 'jobs') =>
      (await kubectl(['get', '-n', 'research', kinds, '-o', 'name'])).replace(/^.*\//gm, '').split('\n'),
  }),
};

for (const [place, open] of Object.entries(PLACES)) {
  test.concurrent(`${place} has exactly ${COUNT} after a kill and a resume, and clean takes only those`, {
    timeout: 120_000 + COUNT * 300,
  }, async ({ world, track, expect }) => {
    const { flags, names } = await open(track);
    const other = await loadRun(world, [...flags, '--count', '2', '--submit-only', '--out', 'other']);
    const args = [...flags, '--count', `${COUNT}`, '--submit-only', '--out', 'out'];
    const killed = world.start(['load', 'run', '-y', ...args, '--rate', `${COUNT / 4}`]);
    const moment = 1 + Math.floor((Math.random() * COUNT) / 2);
    await until(
      'some submissions',
      () => existsSync(join(world.project, 'out/journal.jsonl')) && journalOf(world, 'out').length >= moment,
    );
    killed.child.kill('SIGKILL');
    await killed.done;

    const run = await loadRun(world, [...args, '--resume']);
    expect(run, run.stderr).toMatchObject({ code: 0, accepted: COUNT, failed: 0, removed: null });
    const of = async ({ id }, kinds?) => (await names(kinds)).filter((name) => name.includes(id)).sort();
    expect(await of(run)).toHaveLength(COUNT);
    expect(submittedNames(world, 'out')).toEqual(await of(run));
    expect(journalOf(world, 'out').filter(({ event }) => event === 'accepted')).toHaveLength(COUNT);
    expect((await world.sortie(['load', 'clean', 'out', '-y'])).stderr).toContain(
      `Removed ${COUNT.toLocaleString('en-US')} workloads`,
    );
    expect([await of(run, 'jobs,pods,workloads'), await of(other)]).toEqual([[], submittedNames(world, 'other')]);
    await world.sortie(['load', 'clean', 'other', '-y']);
  });
}
