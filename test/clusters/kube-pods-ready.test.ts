import { setTimeout as delay } from 'node:timers/promises';
import { describe } from 'vitest';
import { KUEUE } from '../support/kube-admin.ts';
import { POD_GATE, test } from '../support/kube-site.ts';
import { becomes, sh } from '../support/site.ts';
import { until } from '../support/world.ts';

/** Past the longer of the testbed's two timeouts. */
const EVICTION_MS = 95_000;
/** The kubelet measures a pod's volumes every one to two minutes, and only then evicts it. */
const MEASURED_MS = 200_000;
const LONG = { timeout: 360_000 };

const isReady = ({ status }) =>
  status?.conditions?.some(({ type, status }) => `${type} ${status}` === 'PodsReady True');
const statesOf = ({ tasks }) => tasks.map(({ state }) => state).join(' ');
const sweepOf = (line) => ['--sweep', 'n=0,1,2', ...sh(`echo "began {{n}} $JOB_COMPLETION_INDEX"; ${line}`)];

/** Waits out Kueue's patience, and then lets the one task that still runs finish. */
async function outlasts({ kube, expect }, id) {
  await until('Kueue to count the sweep as ready', async () => isReady(await kube.workloadOf(id)));
  await delay(EVICTION_MS);
  expect((await kube.workloadOf(id)).status.schedulingStats).toBeUndefined();
  await kube.openGate(id);
}

describe.concurrent("Kueue's waitForPodsReady", () => {
  const FAILURES = {
    fails: [{}, 'exit 3'],
    // As under cgroup v2, where running out of memory kills all of a container.
    'is killed with its pod': [
      { resources: { 'ephemeral-storage': '1Mi' } },
      `head -c 3000000 /dev/zero >/.sortie/pod/large; ${POD_GATE}`,
    ],
    'fails, with no workspace': [{ workspace: 'none' }, 'exit 3'],
  };
  for (const [how, [settings, failure]] of Object.entries(FAILURES)) {
    test(`a sweep is not evicted when a task ${how}`, LONG, async ({ world, kubeWith, expect }) => {
      const kube = kubeWith(settings);
      const line = `case {{n}} in 0) ${failure} ;; 2) ${POD_GATE} ;; esac`;
      const id = await world.submit(['--queue', 'cpu-queue', ...sweepOf(line)]);
      await becomes(world, id, (job) => statesOf(job) === 'failed succeeded running', MEASURED_MS);
      await outlasts({ kube, expect }, id);
      const job = await world.json(['wait', id]);
      expect(job.tasks.map(({ state, attempt }) => `${state} ${attempt}`)).toEqual([
        'failed 1',
        'succeeded 1',
        'succeeded 1',
      ]);
      await kube.cleared(id);
    });
  }

  test('nor when tasks are cancelled, in the default queue', LONG, async ({ world, kubeWith, expect }) => {
    const kube = kubeWith();
    await kube.ownNamespace();
    await kube.create(KUEUE, 'LocalQueue', { spec: { clusterQueue: 'cpu' } }, 'default');
    const id = await world.submit(['--max-parallel', '2', ...sweepOf(POD_GATE)]);
    await becomes(world, id, (job) => statesOf(job) === 'running running queued');
    await world.json(['cancel', `${id}.0`, `${id}.2`]);
    await until(
      'the later task to pass',
      async () => (await kube.objects(id, 'jobs'))[0].status.failedIndexes === '0,2',
    );
    await outlasts({ kube, expect }, id);
    expect(statesOf(await world.json(['wait', id]))).toBe('cancelled succeeded cancelled');
  });

  test('nor when its tasks take turns on one node', LONG, async ({ world, kubeWith, expect }) => {
    // Only one pod at a time can have the port.
    const ports = [{ containerPort: 80, hostPort: 20_000 + Math.floor(Math.random() * 10_000) }];
    const patch = { spec: { template: { spec: { containers: [{ name: 'job', ports }] } } } };
    const kube = kubeWith({ workspace_class: 'block', patch });
    const id = await world.submit([
      '--queue',
      'cpu-queue',
      ...sweepOf(`if mkdir /.sortie/volume/first 2>&-; then ${POD_GATE}; fi`),
    ]);
    await becomes(world, id, (job) => /running/.test(statesOf(job)));
    await outlasts({ kube, expect }, id);
    expect(statesOf(await world.json(['wait', id]))).toBe('succeeded succeeded succeeded');
    for (const task of [0, 1, 2])
      expect((await world.sortie(['logs', `${id}.${task}`])).stdout).toContain(`began ${task} ${task}\n`);
  });

  test('a filler that cannot start ends its sweep, and says why', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ workspace_class: 'block', image: 'testbed.local/absent:1', start_grace: '1s' });
    const job = await world.json(['run', '--queue', await kube.queueForOneGpu(), '--gpus', '1', ...sweepOf('true')]);
    expect([job.reason, statesOf(job)]).toEqual(['image', 'failed failed failed']);
  });

  test('an eviction before the first start is no attempt', LONG, async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ start_grace: '1h' });
    const name = kube.labels.site;
    kube.configure({ volumes: { '/keys': { secret: name } } });
    const id = await world.submit(['--queue', 'cpu-queue', ...sh('echo "attempt $SORTIE_ATTEMPT"')]);
    const evictions = async () => (await kube.workloadOf(id))?.status?.schedulingStats?.evictions;
    expect(await until('an eviction', evictions, 2 * EVICTION_MS)).toMatchObject([{ reason: 'PodsReadyTimeout' }]);
    await kube.create('v1', 'Secret', { stringData: { key: 'found' } }, name);
    await kube.podEnds(id);
    expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded', attempt: 1 });
    expect(world.output(id, 'sortie.log')).toBe('attempt 1\n');
  });
});
