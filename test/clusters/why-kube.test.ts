import { POD_GATE, test } from '../support/kube-site.ts';
import { sh } from '../support/site.ts';
import { testbedEnv } from '../support/testbed.ts';
import { explained, hasCause } from '../support/why.ts';

/** No node has this label, so such a job holds its quota, and takes nothing from other tests. */
const NOWHERE = { node_selector: { 'sortie-test': 'nowhere' } };

test.concurrent('quota in use, and a request above the whole quota', async ({ world, kubeWith, expect }) => {
  const kube = kubeWith(NOWHERE);
  const queue = await kube.queueForOneGpu();
  const submit = (...flags) => world.submit(['--queue', queue, ...flags, '--', 'true']);
  const holder = await submit('--gpus', '1');
  expect(await explained(world, holder, hasCause('No node can take its pod'))).toMatchObject({
    waitingHelps: 'blocked',
    facts: [expect.stringContaining('sortie-test=nowhere')],
  });
  const [low, large, next] = await Promise.all([
    submit('--gpus', '1', '--priority', 'low'),
    submit('--gpus', '2'),
    submit('--gpus', '1'),
  ]);

  expect(await explained(world, large, hasCause('maximum capacity'))).toMatchObject({
    waitingHelps: 'no',
    position: null,
    facts: [`The queue ${queue} can give a job 1 GPU at most, over all of its nodes.`],
    advice: ['Lower --gpus, or use another --queue.', expect.stringContaining(`sortie cancel ${large}`)],
  });
  // Kueue updates each Workload, and the queue's figures, in its own time.
  const isSettled = ({ position, facts }) => position?.of === 2 && facts[0]?.includes('uses 1');
  expect(await explained(world, low, isSettled)).toMatchObject({
    waitingHelps: 'yes',
    position: { queue, place: 2, of: 2 },
    facts: [expect.stringContaining('This namespace uses 1 GPU'), `In this namespace, its quota is held by ${holder}.`],
  });
  expect(await world.json(['why', next])).toMatchObject({ position: { place: 1, of: 2 } });
});

test.concurrent('a missing queue is refused, or suspected where queues are hidden', async ({
  world,
  kubeWith,
  expect,
}) => {
  kubeWith();
  await world.sortie(['run', '--queue', 'v100-localqeue', '--', 'true']);
  expect(await world.json(['why'])).toMatchObject({
    cause: expect.stringContaining('has no queue "v100-localqeue"'),
    waitingHelps: 'no',
    advice: ['Did you mean --queue v100-localqueue?'],
  });

  kubeWith({ namespace: 'restricted' });
  const [missing, large] = await Promise.all([
    world.submit(['--queue', 'absent', '--', 'true']),
    world.submit(['--queue', 'single-queue', '--gpus', '2', '--', 'true']),
  ]);
  expect(await world.json(['why', missing])).toMatchObject({
    waitingHelps: 'unknown',
    facts: [expect.stringMatching(/behind with many new jobs.*or does not exist/)],
    advice: [expect.stringContaining('Check the name absent')],
  });
  // The Workload is hidden, and its events are not.
  const { facts } = await explained(world, large, ({ waitingHelps }) => waitingHelps === 'no');
  expect(facts).toContain('The queue single-queue can give a job 1 GPU at most, over all of its nodes.');
});

test.concurrent('an unschedulable pod, with and without the right to list nodes', async ({
  world,
  kubeWith,
  expect,
}) => {
  const kube = kubeWith();
  const asUser = await world.submit(['--gpus', '9', '--', 'true']);
  kube.configure({ kubeconfig: testbedEnv.TESTBED_ADMIN_KUBECONFIG, namespace: 'research' });
  const asAdmin = await world.submit(['--gpus', '9', '--', 'true']);
  expect(await explained(world, asUser, hasCause('Insufficient'))).toMatchObject({
    waitingHelps: 'unknown',
    advice: ['If no node is that large, it never starts: lower --gpus.'],
  });
  expect(await explained(world, asAdmin, hasCause('Insufficient'))).toMatchObject({
    waitingHelps: 'no',
    facts: ['It needs 9 GPUs on one node, and the largest has 8 GPUs.'],
  });
});

test.concurrent('a bad image, while it is tried and once it has failed', async ({ world, kubeWith, expect }) => {
  kubeWith({ image: 'testbed.local/absent:1', start_grace: '1h' });
  const tried = await world.submit(sh(POD_GATE));
  kubeWith({ image: 'absent', pull_policy: 'never' });
  const failed = await world.submit(sh(POD_GATE));
  expect(
    await explained(world, tried, ({ cause, facts }) => cause.includes('cannot be pulled') && facts.length),
  ).toMatchObject({
    job: { state: 'starting' },
    facts: ['sortie fails a job that has been stuck like this for 1h.'],
    advice: [expect.stringContaining('--image')],
  });
  expect(await explained(world, failed, ({ job }) => job.state === 'failed')).toMatchObject({
    cause: expect.stringMatching(/^Its image, absent, could not be pulled.*not present/),
    waitingHelps: 'no',
  });
});

test.concurrent('an OOM kill', async ({ world, kubeWith, expect }) => {
  kubeWith();
  const id = await world.submit(['--memory', '32M', ...sh('echo loading; exec tail /dev/zero')]);
  expect(await explained(world, id, ({ job }) => job.state === 'failed')).toMatchObject({
    cause: expect.stringContaining('more than its 32 MiB of memory'),
    advice: [expect.stringContaining('--memory 64M')],
  });
});
