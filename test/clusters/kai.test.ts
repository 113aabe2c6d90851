import { GATE, MEETING, openGate, sh } from '../contract/jobs.ts';
import { kubectl, unique } from '../support/kube-admin.ts';
import { casesOnEach, inProject, objectsOf } from '../support/runai-target.ts';
import { explained, hasCause } from '../support/why.ts';
import { until } from '../support/world.ts';

// These need the real scheduler, which only the full testbed has.
const [it] = casesOnEach(['kai'], 0);
const GUARANTEED = ['--no-preemptible'];

/** Runs a case with a queue of its own, so that it shares its quota with no other test. */
const withQueue = (title, gpu, body) =>
  it(title, async (context) => {
    const name = unique('queue');
    const unlimited = { quota: -1, limit: -1, overQuotaWeight: 1 };
    const resources = { cpu: unlimited, memory: unlimited, gpu: { ...unlimited, ...gpu } };
    const queue = {
      ...{ apiVersion: 'scheduling.run.ai/v2', kind: 'Queue' },
      ...{ metadata: { name }, spec: { parentQueue: 'lab', resources } },
    };
    await kubectl(['create', '-f', '-'], JSON.stringify(queue));
    context.configure({ project: name });
    try {
      await body({ ...context, queue: name });
    } finally {
      await kubectl(['delete', 'queues.scheduling.run.ai', name]);
    }
  });

withQueue("a job waits for its queue's quota, and why says so", { quota: 1 }, async (context) => {
  const { world, expect, target, queue } = context;
  const holder = await world.submit([...GUARANTEED, '--gpus', '1', ...sh(GATE)]);
  await world.reaches(holder, 'running');
  const next = await world.submit([...GUARANTEED, '--gpus', '1', '--', 'echo', 'ran']);
  const large = await world.submit([...GUARANTEED, '--gpus', '2', '--', 'true']);

  expect(await explained(world, next, hasCause('over quota'))).toMatchObject({
    cause: expect.stringMatching(new RegExp(`^The scheduler says: .* ${queue} quota is 1 GPUs, while 1 GPUs are`)),
    waitingHelps: 'yes',
    advice: [expect.stringContaining('--preemptible')],
  });
  expect(await explained(world, large, hasCause('over quota'))).toMatchObject({ waitingHelps: 'no' });
  expect(await world.json(['run', '--gpus', '1', '--', 'true'])).toMatchObject({ state: 'succeeded' });
  expect(await world.json(['status', next])).toMatchObject({ state: 'queued' });
  await openGate(world, target, holder);
  expect(await world.json(['wait', next])).toMatchObject({ state: 'succeeded', attempt: 1 });
});

withQueue('a preemptible job is preempted, and comes back to its files', { quota: 1, limit: 1 }, async (context) => {
  const { world, expect, target } = context;
  const line = `echo "began $SORTIE_ATTEMPT" | tee -a starts; ${GATE}`;
  const id = await world.submit(['--gpus', '1', ...sh(line)]);
  await world.prints(id, 'began 1');
  const urgent = await world.submit([...GUARANTEED, '--gpus', '1', ...sh(GATE)]);
  await world.reaches(urgent, 'running');
  const events = await inProject(['get', 'events', '--field-selector', 'reason=Evict', '-o', 'jsonpath={..message}']);
  expect(events).toMatch(new RegExp(`${id}\\S* was preempted by higher priority workload \\S*${urgent}`));
  expect(await explained(world, id, hasCause('limit'))).toMatchObject({ waitingHelps: 'yes' });
  expect(await world.json(['status', id])).toMatchObject({ state: 'queued', attempt: 2 });

  await openGate(world, target, urgent);
  await world.prints(id, 'began 2');
  await openGate(world, target, id);
  expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded', attempt: 2 });
  expect(world.output(id, 'starts')).toBe('began 1\nbegan 2\n');
});

withQueue('no rank starts until all fit', { quota: 2, limit: 2 }, async ({ world, expect, target }) => {
  const holder = await world.submit([...GUARANTEED, '--gpus', '1', ...sh(GATE)]);
  await world.reaches(holder, 'running');
  const id = await world.submit(['--nodes', '2', '--gpus', '1', ...sh(`${MEETING}meet "from $NODE_RANK"`)]);
  await explained(world, id, hasCause('limit'));
  expect((await objectsOf(id, 'pods')).map(({ spec }) => spec.nodeName)).toEqual([undefined, undefined]);
  await openGate(world, target, holder);
  expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
  expect(world.output(id, 'sortie.log').trim().split('\n').sort()).toEqual(['0: from 1', '1: from 0']);
});

withQueue('two halves share one GPU of quota', { quota: 1, limit: 1 }, async ({ world, expect }) => {
  const ids = [
    await world.submit(['--gpus', '0.5', ...sh(GATE)]),
    await world.submit(['--gpu-memory', '8G', ...sh(GATE)]),
  ];
  for (const id of ids) await world.reaches(id, 'running');
  const third = await world.submit(['--gpus', '0.5', '--', 'true']);
  expect(await explained(world, third, hasCause('limit'))).toMatchObject({ waitingHelps: 'yes' });
});

it('a queue or a node pool that does not exist is named as the cause', async ({ world, expect }) => {
  const unqueued = await world.submit(['--queue', 'absent', '--', 'true']);
  const unpooled = await world.submit(['--node-pools', 'absent', '--', 'true']);
  expect(await explained(world, unqueued, hasCause('absent'))).toMatchObject({ waitingHelps: 'blocked' });
  await until('its pod', async () => (await objectsOf(unpooled, 'pods')).length);
  expect(await world.json(['why', unpooled])).toMatchObject({ facts: [expect.stringContaining('node pool absent')] });
});

it('a load test times the pod groups', async ({ world, expect }) => {
  const run = await world.sortie(['load', 'run', '--count', '3', '--sleep', '1s', '--yes', '--out', 'load']);
  expect(run.code, run.stderr).toBe(0);
  expect(run.stdout).toMatch(/^podGroupCreated +3 /m);
  expect(run.stdout).toMatch(/^podGroupCreated -> scheduled /m);
});

withQueue('a job that is preempted before its container starts comes back', { quota: 1, limit: 1 }, async (context) => {
  const { world, expect, target, configure, queue } = context;
  configure({ project: queue, image: 'testbed.local/absent:1' });
  const id = await world.submit(['--gpus', '1', '--', 'true']);
  await explained(world, id, hasCause('cannot be pulled'));
  configure({ project: queue });
  const urgent = await world.submit([...GUARANTEED, '--gpus', '1', ...sh(GATE)]);
  await world.reaches(urgent, 'running');
  await explained(world, id, hasCause('limit'));
  await openGate(world, target, urgent);
  expect((await explained(world, id, hasCause('cannot be pulled'))).job).toMatchObject({
    state: 'starting',
    attempt: 1,
  });
});
