import { describe, expect, test } from 'vitest';
import { openBackend } from '../../src/backends/index.ts';
import type { JobRecord } from '../../src/model/run.ts';
import type { Status } from '../../src/model/status.ts';
import { taskIds } from '../../src/model/sweep.ts';
import { endingAllTasks, taskRuns, withTaskNews } from '../../src/model/tasks.ts';
import { makeProject, refusal } from './config/project.ts';

function resolve(directive: string, request = {}, files = {}) {
  const project = makeProject({ 'job.sh': `#!/bin/sh\n#SBATCH ${directive}\ntrue\n`, ...files });
  return project.resolve({ script: 'job.sh', ...request }).spec;
}

describe("sbatch's --array", () => {
  test.each([
    ['--array=1-2', [1, 2], undefined],
    ['-a 16-18,0,6,17', [0, 6, 16, 17, 18], undefined],
    ['--arr=0-15:4', [0, 4, 8, 12], undefined],
    ['--array [7-9]%2', [7, 8, 9], 2],
    ['--array=1-9 --array=3%0', [3], undefined],
  ])('%s', (directive, ids, maxParallel) => {
    const spec = resolve(directive);
    expect([taskIds(spec), spec.sweep?.maxParallel]).toEqual([ids, maxParallel]);
    expect(spec.command).toMatchObject({ directives: [] });
  });

  test.each([
    ['1-', 'not a list'],
    ['1,,2', 'not a list'],
    ['$N', 'not a list'],
    ['1-4%', 'not a list'],
    ['3:2', 'not a list'],
    ['5-1', 'runs backwards'],
    ['1-9:0', 'step of 0'],
    ['1-99999999999999999999', 'goes past 4000000'],
    ['0-100000', '100,001 tasks'],
  ])('refuses %s at its line', (ids, why) => {
    expect(refusal(() => resolve(`--array=${ids}`))).toMatch(new RegExp(`^job.sh:2: .*${why}`));
  });

  test('a flag beats the directive, and a default only lowers its throttle', () => {
    const spec = resolve('--array=1-9%3', { sbatch: ['--array=4-5'] });
    expect([taskIds(spec), spec.sweep?.maxParallel, spec.sbatch]).toEqual([[4, 5], undefined, []]);
    const under = (most: number) =>
      resolve('--array=1-9%3', {}, { 'sortie.toml': `[defaults]\nmax_parallel = ${most}` });
    const asked = resolve('--array=1-9%3', { maxParallel: 5 });
    expect([under(2), under(8), asked].map(({ sweep }) => sweep?.maxParallel)).toEqual([2, 3, 5]);
  });

  test('is refused beside a sweep', () => {
    expect(refusal(() => resolve('--array=1-2', { sweep: ['lr=1,2'] }))).toContain('cannot have both');
  });

  test.each([
    ['type = "runai"\nproject = "ada"\nroute = "api"\nworkspace = "none"', 'has no workspace for it'],
    ['type = "kubernetes"\nworkspace = "none"', 'has no workspace for it'],
  ])('is refused with %s', async (settings, why) => {
    const project = makeProject({
      'job.sh': '#!/bin/sh\n#SBATCH --array=1-2\ntrue\n',
      'sortie.toml': `[clusters.there]\nimage = "app:1"\n${settings}\n`,
    });
    const { cluster, spec } = project.resolve({ script: 'job.sh', on: 'there' });
    const job = { id: 'job-abc123', project: project.root, cluster, spec };
    const { scheduler } = await openBackend(cluster, {});
    expect(refusal(() => scheduler.plan(job))).toContain(why);
  });
});

describe("a task's times", () => {
  const at = (seconds: number): string => new Date((1_800_000_000 + seconds) * 1000).toISOString();
  const ran = (start: number, end: number): Status => ({
    state: 'succeeded',
    attempt: 1,
    startedAt: at(start),
    endedAt: at(end),
  });
  const arrayOf = (ids: string) =>
    ({
      id: 'a',
      cluster: {},
      spec: { sweep: { axes: [], array: { ids } } },
      status: { state: 'queued', attempt: 1 },
    }) as JobRecord;
  const timesOf = ({ status }: JobRecord) => [status.startedAt, status.endedAt];

  test('are its own, through later news', () => {
    const sweep = arrayOf('1,3,5,7');
    sweep.status = withTaskNews(sweep, [
      [3, ran(50, 90)],
      [5, { state: 'running', attempt: 1, startedAt: at(10) }],
    ]);
    expect([1, 3, 5].map(taskRuns(sweep)).map(timesOf)).toEqual([
      [undefined, undefined],
      [at(50), at(90)],
      [at(10), undefined],
    ]);
    const cancelled: Status = { state: 'cancelled', attempt: 1, endedAt: at(20) };
    sweep.status = withTaskNews(
      sweep,
      [1, 5, 7].map((task) => [task, cancelled]),
    );
    expect([1, 3, 5].map(taskRuns(sweep)).map(timesOf)).toEqual([
      [undefined, at(20)],
      [at(50), at(90)],
      [at(10), at(20)],
    ]);
    expect(timesOf(sweep)).toEqual([at(10), at(90)]);
  });

  test("are the sweep's in a record that has none", () => {
    const tasks = [{ indices: '0', state: 'succeeded' as const, attempt: 1, hasStarted: true }];
    expect(timesOf(taskRuns({ ...arrayOf('0'), status: { ...ran(1, 2), tasks } })(0))).toEqual([at(1), at(2)]);
  });

  test('take a few bytes each', () => {
    const sweep = arrayOf('1-100000');
    sweep.status = withTaskNews(
      sweep,
      taskIds(sweep.spec).map((task) => [task, ran(task * 7, task * 7 + 600 + (task % 2))]),
    );
    expect(JSON.stringify(sweep).length).toBeLessThan(510_000);
    expect(timesOf(taskRuns(sweep)(99_999))).toEqual([at(699_993), at(700_594)]);
  });

  test('take next to nothing where tasks were cancelled together', () => {
    const sweep = arrayOf('1-100000');
    sweep.status = withTaskNews(sweep, [[500, ran(1, 2)]]);
    sweep.status = endingAllTasks(sweep, { state: 'cancelled', attempt: 1, endedAt: at(9) });
    expect(JSON.stringify(sweep).length).toBeLessThan(1000);
    expect([499, 500, 100_000].map(taskRuns(sweep)).map(timesOf)).toEqual([
      [undefined, at(9)],
      [at(1), at(2)],
      [undefined, at(9)],
    ]);
  });
});
