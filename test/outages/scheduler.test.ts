import { ends, HELD, prints, sh, test } from '../support/site.ts';
import { testbed } from '../support/testbed.ts';

/** Tests on one host take turns, and the two hosts work side by side. */
const turns = new Map();
function testOn(host, title, body) {
  test.concurrent(title, ({ world, siteOn, expect }) => {
    const run = () => body({ world, expect, site: siteOn(host, { disk_lag: '0s' }) });
    turns.set(host, (turns.get(host) ?? Promise.resolve()).then(run, run));
    return turns.get(host);
  });
}

testOn('beta', 'T4 a paused controller makes jobs stale', async ({ world, site, expect }) => {
  const id = await world.submit([HELD, '--', 'true']);
  await testbed('daemon', 'beta', 'pause', 'slurmctld');
  try {
    expect(await world.json(['ls'])).toMatchObject([{ state: 'queued', stale: true }]);
  } finally {
    await testbed('daemon', 'beta', 'resume', 'slurmctld');
  }
  await site.admin(`scontrol release ${await site.live(id)}`);
  expect(await world.sortie(['wait', id])).toMatchObject({ code: 0 });
});

testOn('alpha', 'T1 jobs run and end while accounting is down', async ({ world, expect }) => {
  await testbed('daemon', 'alpha', 'stop', 'slurmdbd');
  try {
    expect(await world.sortie(['run', ...sh('echo hi; exit 3')])).toMatchObject({ code: 3, stdout: 'hi\n' });
  } finally {
    await testbed('daemon', 'alpha', 'start', 'slurmdbd');
  }
});

testOn('alpha', 'T11 a preempted job ends, unless it may be requeued', async ({ world, site, expect }) => {
  const args = ['--gpus', '4', ...sh('echo "try $SORTIE_ATTEMPT"; [ "$SORTIE_ATTEMPT" = 2 ] || sleep 300')];
  const [once, again] = [[], ['--sbatch=--requeue']].map((flags) => world.start(['run', ...flags, ...args]));
  for (const running of [once, again]) await prints(running, 'try 1\n');
  await site.ssh('srun --partition=urgent --nodes=2 --gres=gpu:4 true </dev/null');
  expect(await once.done).toMatchObject({ code: 125, stderr: expect.stringContaining('failed (preempted)') });
  expect(await again.done).toMatchObject({ code: 0, stdout: expect.stringMatching(/^try 1\n.*try 2\n$/s) });
});

testOn('beta', 'T10 a node that goes down fails its job', async ({ world, site, expect }) => {
  const id = await world.submit(['--sbatch=--nodelist=beta-n2', '--', 'sleep', '300']);
  await world.reaches(id, 'running');
  await site.admin('scontrol update NodeName=beta-n2 State=DOWN Reason=test');
  try {
    expect(await ends(world, id)).toMatchObject({ state: 'failed', reason: 'node', exitCode: 125 });
  } finally {
    // This fails if the node has come back by itself.
    await site.admin('scontrol update NodeName=beta-n2 State=RESUME || [ -z "$(sinfo -h -t down -o %N)" ]');
  }
});
