import { join } from 'node:path';
import { sh } from './jobs.ts';

const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

/** Slurm signals a job's processes one by one, so a shell that waited for one `sleep` could end before its own signal. */
const UNTIL_TRAPPED = 'for _ in 1 2 3; do sleep 100 & wait $!; done';

const ENDINGS = {
  'exit 0': [sh('exit 0'), { state: 'succeeded', reason: null, exitCode: 0 }, 'succeeded'],
  'exit 3': [sh('exit 3'), { state: 'failed', reason: 'exit', exitCode: 3 }, 'failed (exit 3)'],
  'exit 137': [sh('kill -KILL $$'), { state: 'failed', reason: 'exit', exitCode: 137 }, 'failed (exit 137)'],
  "a job's own 124": [sh('exit 124'), { state: 'failed', reason: 'exit', exitCode: 124 }, 'failed (exit 124)'],
  'a missing command': [['--', 'no-such-tool'], { state: 'failed', reason: 'exit', exitCode: 127 }, 'not found'],
  'a time limit': [
    ['--time', '1s', ...sh(`trap "exit 0" TERM; ${UNTIL_TRAPPED}`)],
    { state: 'failed', reason: 'timeout', exitCode: 124 },
    'failed (time limit)',
  ],
};

export function endings(it) {
  for (const [title, [args, ending, words]] of Object.entries(ENDINGS)) {
    it(`reports ${title}`, async (context) => {
      const run = await context.world.sortie(['run', '--json', '--name', 'train', ...args]);
      context.expect(run.stderr).toContain(words);
      await expectEverywhere(context, run, ending);
    });
  }

  it('reports a cancel, which reaches all that the job started', async (context) => {
    const { world, expect } = context;
    world.write({
      'child.sh': `trap 'echo child stopped; : >stopped; exit' TERM; echo ready; ${UNTIL_TRAPPED}`,
      'job.sh': `trap 'until [ -e stopped ]; do sleep 0.1; done; exit 0' TERM; sh child.sh & ${UNTIL_TRAPPED}`,
    });
    const run = world.start(['run', '--json', '--name', 'train', '--', 'sh', 'job.sh']);
    await world.prints('train', 'ready');
    const [cancelled] = await world.json(['cancel', 'train']);
    expect(cancelled.state).toBe('cancelled');
    await expectEverywhere(context, await run.done, { state: 'cancelled', reason: null, exitCode: 143 });
    expect(world.output(cancelled.id, 'sortie.log')).toContain('child stopped');
  });

  it('cancels a job that was only just submitted', async ({ world, expect }) => {
    const id = await world.submit(['--', 'sleep', '100']);
    await world.json(['cancel', id]);
    expect(await world.json(['wait', id])).toMatchObject({ state: 'cancelled', exitCode: 143 });
  });

  it('explains a program that lacks its run bit', async ({ world, expect }) => {
    world.write({ 'train.sh': '#!/bin/sh' });
    const run = await world.sortie(['run', '--', './train.sh']);
    expect(run).toMatchObject({ code: 126, stdout: expect.stringContaining('chmod +x') });
  });

  it('leaves a finished job as it is on cancel', async ({ world, expect }) => {
    const job = await world.json(['run', '--', 'true']);
    expect(await world.json(['cancel', job.id])).toEqual([job]);
  });
}

/** `run`, `wait`, `status` and `ls` tell the same story, with every field of the contract. */
async function expectEverywhere({ world, expect, target }, run, ending) {
  const job = JSON.parse(run.stdout);
  const time = expect.stringMatching(TIME);
  expect(job, run.stderr).toMatchObject({
    ...ending,
    id: expect.stringMatching(/^train-[a-z0-9]{6}$/),
    name: 'train',
    cluster: target.name,
    nativeId: expect.any(String),
    stale: false,
    attempt: 1,
    gitCommit: null,
    gitEdited: false,
    outputDir: join(world.project, 'sortie-runs', job.id),
    submittedAt: time,
    startedAt: time,
    endedAt: time,
  });
  const wait = await world.sortie(['wait', '--json', job.id]);
  expect([run.code, wait.code]).toEqual([ending.exitCode, ending.exitCode]);
  expect(JSON.parse(wait.stdout)).toEqual(job);
  expect(await world.json(['status', job.id])).toEqual(job);
  expect(await world.json(['ls'])).toEqual([job]);
}
