import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { kubectl } from '../support/kube-admin.ts';
import { journalOf, loadRun, stageCounts, submittedNames } from '../support/load.ts';
import { test } from '../support/race-track.ts';
import { HELD } from '../support/site.ts';
import { until } from '../support/world.ts';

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

test.concurrent('times every stage of distributed sleepers with volumes, through Kueue', async ({
  world,
  track,
  expect,
}) => {
  const run = await loadRun(world, [
    '--on',
    'kube/cpu-queue',
    '--type',
    'distributed',
    '--volume',
    '1M',
    '--count',
    '2',
    '--out',
    'out',
  ]);
  expect(run, run.stderr).toMatchObject({ code: 0, pending: 0, removed: 2 });
  const stages = [
    'created',
    'admitted',
    'firstPodCreated',
    'lastPodCreated',
    'volumeBound',
    'scheduled',
    'started',
    'finished',
  ];
  expect(stageCounts(world, 'out')).toEqual(Object.fromEntries(stages.map((stage) => [stage, 2])));
  expect(await track.left(run.id)).toEqual([]);
});

test.concurrent("sends the user's manifest, and removes it on Ctrl-C", async ({ world, track, expect }) => {
  world.write({
    'pod.yaml': `\ufeffapiVersion: v1\r\nkind: Pod\r\nspec:\r\n  terminationGracePeriodSeconds: "{{gpus|number}}"\r
  containers: [{ name: a, image: "testbed.local/busybox:1", command: [sleep, "30{{index}}"] }]\r\n`,
  });
  const run = world.start([
    'load',
    'run',
    '-y',
    '--on',
    'kube',
    '--manifest',
    'pod.yaml',
    '--count',
    '2',
    '--out',
    'out',
  ]);
  await until(
    'both to start',
    () => existsSync(join(world.project, 'out/journal.jsonl')) && stageCounts(world, 'out').started === 2,
  );
  run.child.kill('SIGINT');
  expect((await run.done).code).toBe(130);
  expect(await track.left(...submittedNames(world, 'out'))).toEqual([]);
});

test.concurrent("S4 honours Slurm's limits, finds a lost reply, and exits non-zero for a refusal", async ({
  world,
  track,
  expect,
}) => {
  const faults = `case $* in
    *--test-only*) ;;
    *-0\\ *) mkdir $here/once 2>/dev/null && { echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1; } ;;
    *-1\\ *) $real "$@" >/dev/null; echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1 ;;
    *-2\\ *) echo 'sbatch: error: Invalid account' >&2; exit 1 ;;
    *-3\\ *) $real "$@" >/dev/null; echo 'sbatch: error: Broken pipe' >&2; exit 1 ;;
  esac; exec $real "$@"`;
  track.alpha.shim('sbatch', faults);
  const run = await loadRun(world, ['--on', 'alpha', '--count', '4', '--out', 'out']);
  expect(run, run.stderr).toMatchObject({ code: 125, accepted: 3, failed: 1, pending: 0 });
  const events = journalOf(world, 'out');
  expect(events).toContainEqual(expect.objectContaining({ event: 'throttled', index: 0 }));
  for (const index of [1, 3])
    expect(events).toContainEqual(expect.objectContaining({ event: 'accepted', index, isFound: true }));
  expect(events).toContainEqual(expect.objectContaining({ event: 'failed', index: 2, kind: 'rejected' }));
  expect(stageCounts(world, 'out')).toEqual({ created: 3, admitted: 3, started: 3, finished: 3 });
});
