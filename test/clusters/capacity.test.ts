import { kubeCluster } from '../support/kube-admin.ts';
import { relayTo } from '../support/relay.ts';
import { casesOnEach } from '../support/runai-target.ts';
import { HELD, test } from '../support/site.ts';
import { slurmCluster, testbedEnv } from '../support/testbed.ts';
import { explained } from '../support/why.ts';

test.concurrent('shows every kind of cluster, as far as the rights go', async ({ world, spareAccount, expect }) => {
  // Another test's job in a hidden partition would add that partition's nodes.
  const { alias } = await spareAccount('beta', 'tcsh');
  world.configure({
    clusters: {
      beta: slurmCluster(alias),
      user: kubeCluster(),
      capped: kubeCluster({ namespace: 'capped' }),
      admin: kubeCluster({ kubeconfig: testbedEnv.TESTBED_ADMIN_KUBECONFIG, namespace: 'research' }),
    },
  });
  await Promise.all([
    world.submit(['--on', 'beta', HELD, '--', 'true']),
    world.submit(['--on', 'user', '--queue', 'cpu-queue', '--gpus', '1', '--', 'true']),
  ]);
  const [beta, user, capped, admin] = await world.json(['clusters', '--timeout', '1m']);
  const queueOf = ({ queues }, wanted) => queues.find(({ name }) => name === wanted);

  // Both nodes are in three partitions.
  expect(beta).toMatchObject({ ok: true, type: 'slurm', gpus: [{ type: 'h100', free: expect.any(Number), total: 8 }] });
  expect(queueOf(beta, 'urgent')).toMatchObject({ open: true, maxSeconds: 3600, totalGpus: 8 });
  expect(Math.min(beta.jobs.waiting, queueOf(beta, 'main').waiting)).toBeGreaterThan(0);

  expect(user).toMatchObject({ ok: true, gpus: null, jobs: { running: 0, waiting: 1 } });
  expect(user.notes.join()).toMatch(/may not list nodes.*may not list ClusterQueues/);
  expect(queueOf(user, 'v100-localqueue')).toMatchObject({ usedGpus: expect.any(Number), totalGpus: null });
  expect(capped).toMatchObject({ ok: true, gpus: [{ type: 'gpu', total: 1 }], queues: null });
  expect(admin).toMatchObject({ gpus: [{ type: 'v100', free: expect.any(Number), total: 8 }], notes: [] });
  expect(queueOf(admin, 'single-queue')).toMatchObject({ open: true, totalGpus: 1 });
});

test.concurrent('gives up on a cluster that is silent, and exits', async ({
  world,
  siteOn,
  expect,
  onTestFinished,
}) => {
  const relay = await relayTo(world, siteOn('alpha'), onTestFinished, ['ConnectTimeout 600']);
  relay.freeze();
  const { code, stdout } = await world.sortie(['clusters', 'alpha', '--timeout', '1s']);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/alpha +slurm +unreachable\n.*no answer within 1s/s)]);
});

for (const it of casesOnEach(['v2-alone', 'v1', 'api'])) {
  it('explains a job that waits, and counts it', async ({ world, expect, target }) => {
    const id = await world.submit([...(target.hold?.flags ?? ['--gpus', '9']), '--', 'true']);
    const { job, cause } = await explained(world, id, ({ job }) => job.state === 'queued' && job.detail);
    expect(cause).toBe(job.detail);
    const [report] = await world.json(['clusters', '--timeout', '1m']);
    expect(report).toMatchObject({ ok: true, gpus: null, jobs: { waiting: 1 }, queues: [{ name: 'ada' }] });
    expect(report.queues[0].waiting).toBeGreaterThan(0);
  });
}
