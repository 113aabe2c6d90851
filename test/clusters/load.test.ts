import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { journalOf, loadRun, stageCounts, submittedNames } from '../support/load.ts';
import { test } from '../support/race-track.ts';
import { until } from '../support/world.ts';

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
