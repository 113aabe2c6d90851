import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sh } from '../contract/jobs.ts';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { test, until } from '../support/world.ts';

const STAND_INS = join(import.meta.dirname, '../support/stand-ins');
const shows = (running, text) => until(text, () => running.stdout.includes(text));

test.concurrent("why gives a failure's last lines, from the cluster or from home", async ({ world, expect }) => {
  const id = await world.submit(
    sh("seq 9000; printf '10%%\\r99%%\\r\\n\\033]0;title\\007\\033[31mred\\b\\n'; exit 127"),
  );
  await world.reaches(id, 'failed');
  const fromCluster = await world.json(['why']);
  expect(fromCluster).toMatchObject({ cause: expect.stringMatching(/127.*not found/), waitingHelps: 'no' });
  expect(fromCluster.logTail.slice(-3, -1)).toEqual(['9000', '99%']);
  expect(fromCluster.logTail).toHaveLength(10);

  await world.sortie(['wait']);
  await world.sortie(['gc']);
  expect((await world.json(['why'])).logTail).toEqual(fromCluster.logTail);
  const { code, stdout } = await world.sortie(['why']);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^\S+: failed \(exit 127\) on local.* red\\x08\n$/s)]);
  expect(stdout).not.toContain('\x1b');
});

test.concurrent('why answers for jobs that run, were cancelled, succeeded or ran out of time', async ({
  world,
  expect,
}) => {
  const id = await world.submit(['--', 'sleep', '600']);
  await world.reaches(id, 'running');
  expect(await world.json(['why'])).toMatchObject({
    cause: 'It is running, and waits for nothing.',
    waitingHelps: null,
  });
  await world.sortie(['cancel', id]);
  expect(await world.json(['why'])).toMatchObject({ cause: 'It was cancelled with sortie.', advice: [] });
  await world.sortie(['run', '--', 'true']);
  expect(await world.json(['why'])).toMatchObject({ cause: 'Its command exited with 0.', logTail: [] });
  await world.sortie(['run', '--time', '1s', '--', 'sleep', '600']);
  expect(await world.json(['why'])).toMatchObject({ cause: 'It reached its time limit of 1s.' });
});

test.concurrent('why gives no verdict on a stale job', async ({ world, expect }) => {
  const root = join(world.root, 'root');
  world.use('local', { root });
  const { id, nativeId } = await world.json(['run', '-d', ...sh('echo up; sleep 600')]);
  await world.prints(id, 'up');
  rmSync(root, { recursive: true });
  process.kill(Number(nativeId), 'SIGKILL');
  const { job, cause, waitingHelps } = await until('a stale job', async () => {
    const why = await world.json(['why']);
    return why.job.stale && why;
  });
  expect([cause, waitingHelps]).toEqual([job.staleBecause, 'unknown']);
  expect((await world.sortie(['why'])).stdout.split('\n')[0]).toContain(cause);
  await world.sortie(['gc', '--force', id]);
});

test.concurrent("clusters and why know this machine's GPUs", async ({ world, expect }) => {
  world.env.PATH = `${STAND_INS}:${world.env.PATH}`;
  const [{ cluster, gpus, jobs }, ...others] = await world.json(['clusters', '--timeout', '1m']);
  const total = (key) => gpus.reduce((sum, each) => sum + each[key], 0);
  expect([cluster, total('free'), total('total'), jobs, others]).toEqual([
    'local',
    3,
    4,
    { running: 0, waiting: 0 },
    [],
  ]);
  await world.sortie(['run', '--gpus', '5', '--', 'true']);
  expect(await world.json(['why'])).toMatchObject({ advice: [expect.stringContaining('--gpus 4 or fewer')] });
});

test.concurrent('clusters exits while nvidia-smi hangs', async ({ world, expect }) => {
  const bin = join(world.root, 'bin');
  mkdirSync(bin);
  // It leaves word if it is still there when the command has gone.
  const script = `#!/bin/sh\nuntil [ -e ${bin}/gone ]; do sleep 0.1; done\ntouch ${bin}/outlived\n`;
  writeFileSync(join(bin, 'nvidia-smi'), script, { mode: 0o755 });
  const env = { PATH: `${bin}:${world.env.PATH}` };
  expect(await world.json(['clusters', '--timeout', '1s'], { env })).toMatchObject([
    { ok: false, error: { kind: 'unreachable' } },
  ]);
  writeFileSync(join(bin, 'gone'), '');
  await until('nvidia-smi to outlive the command', () => existsSync(join(bin, 'outlived')));
});

test.concurrent('ls --watch prints only changes, and under --json one value', async ({ world, expect }) => {
  const id = await world.submit(['--', 'sleep', '600']);
  await world.reaches(id, 'running');
  const [plain, json] = [[], ['--json']].map((flags) => world.start(['ls', '--watch', ...flags]));
  await shows(plain, id);
  await until('a table on stderr', () => json.stderr.includes(id));
  await world.sortie(['cancel', id]);
  await shows(plain, 'cancelled');
  await until('the change on stderr', () => json.stderr.includes('cancelled'));
  for (const { child } of [plain, json]) child.kill('SIGINT');

  const { code, stdout } = await plain.done;
  expect([code, stdout]).toEqual([
    130,
    expect.stringMatching(/^ID .*\n\S+ +local +running.*\n[\d-]+ [\d:]+ \S+: cancelled .*\n$/),
  ]);
  expect(JSON.parse((await json.done).stdout)).toMatchObject([{ id, state: 'cancelled' }]);
});

test.concurrent('ls --watch redraws on a terminal, and Ctrl-C leaves the table', async ({ world, expect }) => {
  const running = await world.submit(['--', 'sleep', '600']);
  const terminal = onTerminal(world, 'TERM=xterm sortie ls --watch');
  await shows(terminal, running);
  const { id: done } = await world.json(['run', '--', 'true']);
  await shows(terminal, 'succeeded');
  terminal.type('\x03');
  const frames = (await terminal.done).stdout.split('\x1b[J');
  expect(frames.length).toBeGreaterThan(1);
  expect(frames.at(-1)).toMatch(new RegExp(`ID .*${running}.*${done}`, 's'));
});
