import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import podTurn from '../../../src/runner/pod-turn.sh?raw';
import { assignments } from '../../../src/text/shell-words.ts';
import { test } from '../../support/folder.ts';
import { until } from '../../support/world.ts';

/** A workspace with these marks, for a sweep of four tasks. */
function workspace(root: string, marks: string[]) {
  const turns = join(root, 'jobs/s/turns');
  for (const mark of ['.', ...marks]) mkdirSync(join(turns, mark), { recursive: true });
  /** Starts a pod that prints the task which it would run. */
  const pod = (settings: Record<string, number>) => {
    const scratch = mkdtempSync(join(root, 'pod-'));
    const own = { root, scratch, id: 's', tasks: 4, parallel: 2, lease: 600, retries: 0, ...settings };
    const script = `${assignments({ ...own, termination_log: join(scratch, 'end') })}${podTurn}
      lists() { false; }; record_taken_back() { echo taken back; }
      take_turn; task=$position dir=$root/jobs/s.$position; begin_turn; echo "runs $task"`;
    const said = new Promise((resolve) => execFile('sh', ['-c', script], (_, stdout) => resolve(stdout.trim())));
    return { said, waits: () => until('the pod to wait', () => existsSync(join(scratch, 'waits'))) };
  };
  return { turns, pod };
}

test('pods that start together each take a task of their own', async ({ folder }) => {
  const { pod } = workspace(folder, ['1.1', '1.over']);
  const said = await Promise.all([0, 1, 2].map(() => pod({ parallel: 3 }).said));
  expect(said.sort()).toEqual(['runs 0', 'runs 2', 'runs 3']);
});

test('a pod waits while as many tasks are held as may run, and then takes the one that was left', async ({
  folder,
}) => {
  const { turns, pod } = workspace(folder, ['0.1', '1.1']);
  const { said, waits } = pod({});
  await waits();
  mkdirSync(join(turns, '1.1.left'));
  expect(await said).toBe('runs 1');
});

test.for([
  [0, '', true],
  [1, 'runs 0', false],
] as const)('a killed pod has used an attempt, with %i retries', async ([retries, outcome, isOver], { folder }) => {
  const { turns, pod } = workspace(folder, ['0.1', '../../s.0']);
  writeFileSync(join(folder, 'jobs/s.0/started'), '1 100\n');
  expect(await pod({ parallel: 1, lease: 1, retries }).said).toBe(outcome);
  expect(existsSync(join(turns, '0.over'))).toBe(isOver);
  expect(readFileSync(join(folder, 'jobs/s.0/failures'), 'utf8')).toBe('1 137\n');
});

test('a pod runs nothing for a task that was taken back, or when all are over', async ({ folder }) => {
  const { turns, pod } = workspace(folder, ['0.over', '1.over', '2.over']);
  symlinkSync('taken-back', join(turns, '3.fate'));
  expect([await pod({}).said, await pod({}).said]).toEqual(['taken back', '']);
});
