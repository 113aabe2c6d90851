import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { sh } from './jobs.ts';

export const VARIABLES = ['ID', 'COUNT', 'MIN', 'MAX', 'STEP'].map((name) => `$SLURM_ARRAY_TASK_${name}`).join(' ');

export function arrayScript(ids: string, body: string): string {
  return `#!/bin/sh\n#SBATCH --array=${ids}\n${body}\n`;
}

export const statesById = ({ tasks }) => Object.fromEntries(tasks.map(({ index, state }) => [index, state]));

/** What every backend that runs sbatch's `--array` must do. */
export function arrayCases(it) {
  it("runs an array's own ids in one folder, and repeats a failure with the same variables", async ({
    world,
    expect,
  }) => {
    const body = `echo "${VARIABLES} {{x}}"; mkdir -p results; echo "$SLURM_ARRAY_JOB_ID" >results/$SLURM_ARRAY_TASK_ID
      echo "$SLURM_ARRAY_TASK_ID" >>all.txt
      [ "$SLURM_ARRAY_TASK_ID" != 6 ] || exit 3`;
    world.write({ 'job.sh': arrayScript('2-11:4%1', body), 'all.txt': 'head\n' });
    const run = await world.sortie(['run', '--script', 'job.sh']);
    const job = await world.json(['status']);
    expect([run.code, statesById(job)], run.stderr).toEqual([3, { 2: 'succeeded', 6: 'failed', 10: 'succeeded' }]);
    expect(run.stdout.trimEnd().split('\n').sort()).toEqual([10, 2, 6].map((id) => `${id}: ${id} 3 2 10 4 {{x}}`));
    const own = [10, 2, 6].map((id) => `results/${id}`);
    expect(world.outputs(job.id).filter((path) => !path.startsWith('slurm-'))).toEqual([
      ...[10, 2, 6].map((id) => `${id}/sortie.log`),
      'all.txt',
      ...own,
    ]);
    expect(world.output(job.id, 'all.txt')).toBe('head\n2\n6\n10\n');
    expect([...new Set(own.map((path) => world.output(job.id, path)))]).toEqual([expect.stringMatching(/^\d+\n$/)]);
    expect((await world.sortie(['logs', `${job.id}.10`])).stdout).toBe('10 3 2 10 4 {{x}}\n');
    expect((await world.sortie(['logs', `${job.id}.0`])).stderr).toContain('It has tasks 2,6,10.');
    const [first, last] = [await world.json(['status', `${job.id}.2`]), await world.json(['wait', `${job.id}.10`])];
    const times = [first.startedAt, first.endedAt, last.startedAt, last.endedAt];
    expect([times.includes(null), times, last.outputDir]).toEqual([false, times.toSorted(), job.outputDir]);

    const again = await world.sortie(['rerun', '--failed', job.id]);
    expect(again, again.stderr).toMatchObject({ code: 3, stdout: '6: 6 3 2 10 4 {{x}}\n' });
    expect((await world.json(['gc'])).removed).toHaveLength(2);
  });

  it("cancels one of an array's tasks by its id, and lets the others see each other's files", async ({
    world,
    expect,
  }) => {
    const body = `touch here-$SLURM_ARRAY_TASK_ID; echo up
      case $SLURM_ARRAY_TASK_ID in 5) sleep 300 ;; 9) until [ -e go ]; do sleep 0.2; done; cat here-* >merged && rm here-* go ;; esac`;
    world.write({ 'job.sh': arrayScript('1-3', body) });
    const id = await world.submit(['--script', 'job.sh', '--sbatch=-a 9,5', '--max-parallel', '2']);
    await Promise.all([world.prints(`${id}.5`, 'up'), world.prints(`${id}.9`, 'up')]);
    await world.json(['cancel', `${id}.5`]);
    await world.reaches(`${id}.5`, 'cancelled');
    const inside = await world.sortie(['exec', `${id}.9`, ...sh('echo $SLURM_ARRAY_TASK_ID >here-5; touch go')]);
    // The task may end before the command that ends it has returned.
    const job = await world.json(['wait', id]);
    expect(statesById(job), inside.stderr).toEqual({ 5: 'cancelled', 9: 'succeeded' });
    expect(world.outputs(id).filter((path) => !path.startsWith('slurm-'))).toEqual([
      '5/sortie.log',
      '9/sortie.log',
      'merged',
    ]);
    expect(world.output(id, 'merged')).toBe('9\n');
  });

  it("gives a later job an array's folder, and keeps that until all of it is home", async ({ world, expect }) => {
    const body = `mkdir -p .cache; echo "$SLURM_ARRAY_TASK_ID" | tee $SLURM_ARRAY_TASK_ID >.cache/$SLURM_ARRAY_TASK_ID`;
    const id = await world.submit([
      '--sbatch=--array=3,7',
      '--retries',
      '1',
      ...sh(`${body}; [ $SORTIE_ATTEMPT$SLURM_ARRAY_TASK_ID != 17 ]`),
    ]);
    const heir = await world.sortie(['run', '--from', id, ...sh('cat "$SORTIE_FROM"/[0-9]')]);
    expect(heir, heir.stderr).toMatchObject({ code: 0, stdout: '3\n7\n' });
    expect((await world.json(['wait', id])).tasks).toMatchObject([{ attempt: 1 }, { index: 7, attempt: 2 }]);
    // The tasks' folders have these files' names.
    expect(world.outputs(id)).toEqual(['3.2', '3/sortie.log', '7.2', '7/sortie.log']);
    expect((await world.json(['gc', id])).removed).toEqual([]);
    rmSync(join(world.project, 'sortie-runs', id, '7.2'));
    await world.json(['pull', id, '--all']);
    expect(['7.2', '.cache/3'].map((path) => world.output(id, path))).toEqual(['7\n', '3\n']);
    expect((await world.json(['gc', id])).removed).toHaveLength(1);
  });
}
