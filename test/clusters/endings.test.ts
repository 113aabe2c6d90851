import { describe } from 'vitest';
import { BOTH, ends, HELD, prints, sh, test } from '../support/site.ts';

const SLEEPER = sh('echo up; sleep 300');

describe.each(BOTH)('on %s', (host) => {
  test.concurrent('T9 an attached run exits as its command did', async ({ world, siteOn, expect }) => {
    siteOn(host);
    const lines = ['exit 0', 'exit 3', 'exit 137', 'kill -KILL $$'];
    const runs = await Promise.all(lines.map((line) => world.sortie(['run', ...sh(`echo hi; ${line}`)])));
    expect(runs).toMatchObject([0, 3, 137, 137].map((code) => ({ code, stdout: 'hi\n' })));
  });

  test.concurrent('T3 an attached run tells a time limit from a cancel', async ({ world, siteOn, expect }) => {
    const site = siteOn(host);
    const stops = {
      own: () => {},
      slurm: ({ nativeId }) => site.admin(`scontrol update JobId=${nativeId} EndTime=now+4`),
      cancel: ({ id }) => world.sortie(['cancel', id]),
      scancel: ({ nativeId }) => site.admin(`scancel ${nativeId}`),
    };
    const runs = Object.entries(stops).map(async ([name, stop]) => {
      const running = world.start(['run', '--json', '-n', name, '-t', name === 'own' ? '2s' : '5m', ...SLEEPER]);
      if (name !== 'own') await prints(running, 'up\n', 'stderr').then(() => world.json(['status', name]).then(stop));
      const { code, stdout } = await running.done;
      return { code, ...JSON.parse(stdout) };
    });
    const timeout = { code: 124, state: 'failed', reason: 'timeout' };
    const cancelled = { code: 143, state: 'cancelled' };
    expect(await Promise.all(runs)).toMatchObject([timeout, timeout, cancelled, cancelled]);
  });

  test.concurrent('T10 a job that is cancelled while it waits is cancelled', async ({ world, siteOn, expect }) => {
    const site = siteOn(host);
    const id = await world.submit([HELD, ...SLEEPER]);
    expect(await world.json(['cancel', id])).toMatchObject([{ state: 'cancelled', startedAt: null }]);
    expect(await site.live(id)).toEqual([]);
    expect(await world.sortie(['wait', id])).toMatchObject({ code: 143, stdout: '' });
  });
});

test.concurrent('T1 T5 every ending is known after beta has forgotten the job', async ({ world, siteOn, expect }) => {
  const site = siteOn('beta', { disk_lag: '0s' });
  const submit = (name, ...args) => world.json(['run', '-d', '-n', name, ...args]);
  const sleeper = (name) => sh(`echo $PPID >pid; mv pid ${site.dir}/${name}; sleep 300`);
  const stopped = (name, stop) =>
    submit(name, '-t', '5m', ...sleeper(name)).then((job) => site.appears(name).then(() => ({ ...job, stop })));
  const jobs = await Promise.all([
    ...[0, 3, 137].map((code) => submit(`exit${code}`, ...sh(`echo bye; exit ${code}`))),
    submit('own', '-t', '1s', ...SLEEPER),
    stopped('slurm', (id) => `scontrol update JobId=${id} EndTime=now+4`),
    stopped('scancel', (id) => `scancel ${id}`),
    stopped('killed', () => `kill -KILL $(cat ${site.dir}/killed)`),
    submit('unstarted', HELD, ...SLEEPER).then((job) => ({ ...job, stop: (id) => `scancel ${id}` })),
  ]);
  for (const { stop, nativeId } of jobs) if (stop) await site.admin(stop(nativeId));
  await site.forgotten(...jobs.map(({ id }) => id));

  expect(Object.fromEntries((await world.json(['ls'])).map((job) => [job.name, job]))).toMatchObject({
    exit0: { state: 'succeeded', exitCode: 0 },
    exit3: { state: 'failed', reason: 'exit', exitCode: 3 },
    exit137: { state: 'failed', reason: 'exit', exitCode: 137 },
    own: { state: 'failed', reason: 'timeout', exitCode: 124 },
    slurm: { state: 'failed', reason: 'timeout', exitCode: 124 },
    scancel: { state: 'cancelled', exitCode: 143 },
    killed: { state: 'lost', exitCode: 125 },
    unstarted: { state: 'lost', exitCode: 125, detail: expect.stringContaining('cancelled') },
  });
  expect(await world.sortie(['wait', 'exit3'])).toMatchObject({ code: 3 });
  expect(await world.sortie(['logs', 'exit3'])).toMatchObject({ stdout: 'bye\n' });
});

test.concurrent('T10 without an exit record, Slurm gives the verdict', async ({ world, siteOn, expect }) => {
  siteOn('alpha', { disk_lag: '1s' });
  const id = await world.submit(sh('kill -KILL $PPID'));
  expect(await ends(world, id)).toMatchObject({ state: 'failed', reason: 'exit', exitCode: 137 });
});

test.concurrent('T9 the first node to fail gives the exit code', async ({ world, siteOn, expect }) => {
  siteOn('alpha');
  const runs = ['exit 3', 'kill -KILL $$'].map((failure) =>
    world.sortie(['run', '--nodes', '2', ...sh(`[ "$NODE_RANK" = 0 ] || ${failure}; sleep 300`)]),
  );
  expect(await Promise.all(runs)).toMatchObject([{ code: 3 }, { code: 137 }]);
});

test.concurrent('T11 a signal and a cancel reach the command on every node', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  const traps = `trap 'echo warned $NODE_RANK' USR1; trap 'touch ${site.dir}/saved$NODE_RANK; exit' TERM`;
  const running = world.start(['run', '--nodes', '2', ...sh(`${traps}; echo up $NODE_RANK; ${site.gate()}`)]);
  for (const rank of [0, 1]) await prints(running, `up ${rank}`);
  const { id, nativeId } = await world.json(['status']);
  await site.admin(`scancel --batch --signal=USR1 ${nativeId}`);
  for (const rank of [0, 1]) await prints(running, `warned ${rank}`);
  await world.sortie(['cancel', id]);
  for (const rank of [0, 1]) await site.appears(`saved${rank}`);
  expect(await running.done).toMatchObject({ code: 143 });
});

test.concurrent('T11 a requeued job goes on as a new attempt, in one log', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  const line = 'echo "try $SORTIE_ATTEMPT"; [ "$SORTIE_ATTEMPT" = 2 ] || sleep 300; exit 4';
  const running = world.start(['run', '-n', 'again', '--sbatch=--requeue', ...sh(line)]);
  await prints(running, 'try 1\n');
  await site.admin(`scontrol requeue ${(await world.json(['status', 'again'])).nativeId}`);
  await prints(running, 'queued (attempt 2)', 'stderr');
  expect(await running.done).toMatchObject({
    code: 4,
    stdout: expect.stringMatching(/^try 1\n.*attempt 2\ntry 2\n$/s),
  });
  expect(await world.json(['status', 'again'])).toMatchObject({ attempt: 2, reason: 'exit' });
});

test.concurrent('T11 a warning signal reaches the command, which may go on', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  const line = `trap 'echo warned' USR2; echo up; ${site.gate()}; exit 5`;
  const running = world.start(['run', '-n', 'warn', ...sh(line)]);
  await prints(running, 'up\n');
  const job = await world.json(['status', 'warn']);
  expect(await site.field(job, 'Requeue')).toBe('0');
  await site.admin(`scancel --batch --signal=USR2 ${job.nativeId}`);
  await prints(running, 'warned\n');
  site.write('go');
  expect(await running.done).toMatchObject({ code: 5, stdout: 'up\nwarned\n' });
});
