import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { journalOf, loadRun, stageCounts, submittedNames } from '../support/load.ts';
import { test, until } from '../support/world.ts';

test.concurrent("S1 submits ten with a concurrency of eight, each a job of the project's, and removes them", async ({
  world,
  expect,
}) => {
  world.write({ 'sortie.toml': `[jobs.a]\nrun = "cat data >>${world.root}/runs"`, data: 'x' });
  const run = await loadRun(world, ['a', '--count', '10', '--concurrency', '8', '--out', 'out']);
  expect(run, run.stderr).toMatchObject({ code: 0, accepted: 10, failed: 0, removed: 10 });
  expect(readFileSync(join(world.root, 'runs'), 'utf8')).toBe('x'.repeat(10));
  expect(new Set(submittedNames(world, 'out')).size).toBe(10);
  expect(stageCounts(world, 'out')).toEqual({ started: 10, finished: 10 });
  expect(await world.json(['ls'])).toEqual([]);
  expect(await loadRun(world, ['--count', '1', '--out', 'out'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--resume'),
  });
  expect(await loadRun(world, ['--resume', '--out', 'out'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('removed'),
  });
  expect(journalOf(world, 'out').at(-1).event).toBe('cleaned');
});

test.concurrent('sends a command, and counts the workloads that fail', async ({ world, expect }) => {
  const flags = ['--count', '2', '--out', 'out', '--fail-if', 'unsuccessful>1'];
  const run = await world.sortie(['load', 'run', '-y', ...flags, '--', 'sh', '-c', 'exit 3']);
  expect(run).toMatchObject({ code: 1, stdout: expect.stringContaining('2 workloads finished with a failure') });
});

test.concurrent('removes its workloads on SIGTERM', async ({ world, expect }) => {
  const run = world.start(['load', 'run', '-y', '--count', '1', '--sleep', '100s', '--out', 'out']);
  await until(
    'a start',
    () => existsSync(join(world.project, 'out/journal.jsonl')) && stageCounts(world, 'out').started,
  );
  run.child.kill('SIGTERM');
  expect((await run.done).code).toBe(130);
  expect(journalOf(world, 'out').at(-1).event).toBe('cleaned');
});

test.concurrent('refuses a bad request, or one that nobody confirms, and makes no folder', async ({
  world,
  expect,
}) => {
  world.write({ 'pod.json': '{"apiVersion": "v1", "kind": "Pod"}' });
  const refusals = [
    [['--count', '1', '--manifest', 'pod.json', '--queue', 'q'], 'the queue option would have no effect'],
    [['--count', '1', '--timeout', '30d'], 'longer than 20 days'],
    [['--count', '1', '--out', 'pod.json'], 'is a file'],
    [[], 'Add --count'],
    [['--count', '1e9'], 'whole number'],
    [['--count', '100001'], 'at most 100,000'],
    [['--count', '1', '--rate', '5', '--batch', '2'], 'Give one of them'],
    [['--count', '1', '--rate', 'fast'], 'is not a rate'],
    [['--count', '1', '--type', 'trainig'], 'Did you mean training'],
    [['--count', '1', '--volume', '1G'], 'for Kubernetes'],
    [['--count', '1', '--fail-if', 'nonsense'], 'nonsense'],
    [['--count', '1', '--account', 'lab'], '--account would have no effect'],
    [['--count', '3', '--on', 'local', '--cpus', '0.5'], '3 nodes or pods, 0 GPUs, 1.5 CPUs'],
  ];
  for (const [flags, words] of refusals)
    expect(
      await world.sortie(['load', 'run', ...(flags.includes('--out') ? [] : ['--out', 'out']), ...flags]),
    ).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(words),
    });
  expect(existsSync(join(world.project, 'out'))).toBe(false);
});
