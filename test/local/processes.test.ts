import { isProcessAlive } from '../../src/system/processes.ts';
import { GATE, openGate, sh } from '../contract/jobs.ts';
import { localTarget } from '../support/local-target.ts';
import { runnerIsReady } from '../support/processes.ts';
import { test, until } from '../support/world.ts';

test.concurrent('a job outlives a killed client', async ({ world, expect }) => {
  const run = world.start(['run', ...sh(`echo before; ${GATE}; echo after`)]);
  await until('the first line', () => run.stdout);
  run.child.kill('SIGKILL');
  await run.done;
  await openGate(world, localTarget, 'project');
  const job = await world.json(['wait']);
  expect(job.state).toBe('succeeded');
  expect(world.output(job.id, 'sortie.log')).toBe('before\nafter\n');
});

test.concurrent('a job whose runner is killed is lost, stops, and keeps what it wrote', async ({ world, expect }) => {
  const run = world.start(['run', ...sh('echo half >result; echo $$; exec sleep 100')]);
  const command = Number(await until('its pid', () => run.stdout));
  const { id, nativeId } = await world.json(['status']);
  await runnerIsReady(id);
  process.kill(Number(nativeId), 'SIGKILL');
  expect((await run.done).code).toBe(125);
  expect(await world.json(['status'])).toMatchObject({ state: 'lost', exitCode: 125 });
  expect(world.output(id, 'result')).toBe('half\n');
  await until('the command to end', () => !isProcessAlive(command), 30_000);
});

test.concurrent('a cancel ends even a child that ignores TERM', async ({ world, expect }) => {
  const run = world.start(['run', ...sh(`sh -c 'trap "" TERM; echo $$; exec sleep 100' & wait`)]);
  const child = Number(await until('its pid', () => run.stdout));
  await world.json(['cancel', 'project']);
  expect((await run.done).code).toBe(143);
  await until('the child to end', () => !isProcessAlive(child), 30_000);
});

test.concurrent('a closed pipe ends the client quietly, and not the job', async ({ world, expect }) => {
  const through = ['sh', '-c', '"$@" | head -n 1', 'sh'];
  const run = await world.sortie(['run', ...sh('seq 100000; echo >finished')], { through });
  expect(run.stdout).toBe('1\n');
  expect(run.stderr).not.toMatch(/EPIPE|\n +at /);
  expect(world.outputs((await world.json(['wait'])).id)).toEqual(['finished']);
});

test.concurrent('twenty runs at once each get their own job', async ({ world, expect }) => {
  world.write({ 'job.sh': 'echo "$1 $SORTIE_JOB_ID" | tee result' });
  const runs = await Promise.all(
    Array.from({ length: 20 }, (_, index) => world.sortie(['run', '--', 'sh', 'job.sh', String(index)])),
  );
  for (const [index, { code, stdout, stderr }] of runs.entries()) {
    expect(code, stderr).toBe(0);
    expect(world.output(stdout.trim().split(' ')[1], 'result')).toMatch(new RegExp(`^${index} `));
  }
  expect((await world.json(['ls'])).map(({ state }) => state)).toEqual(Array(20).fill('succeeded'));
});

test.concurrent('folders with a $ in their names are taken as they are', async ({ world, expect }) => {
  world.write({ '$work dir/input': 'found' });
  const options = { cwd: `${world.project}/$work dir`, env: { SORTIE_HOME: `${world.root}/$state` } };
  for (const flags of [[], ['--sync', 'none'], ['--workdir', '.']]) {
    expect(await world.sortie(['run', ...flags, '--', 'cat', 'input'], options)).toMatchObject({ stdout: 'found' });
  }
});
