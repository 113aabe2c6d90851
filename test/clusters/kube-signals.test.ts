import { describe } from 'vitest';
import { SAVED_NOTHING } from '../../src/backends/folder/verdict.ts';
import { test } from '../support/kube-site.ts';
import { sh } from '../support/site.ts';
import { until } from '../support/world.ts';

/** Each process tells of every signal, and takes a while to save. Its parent does not wait for that. */
const TREE = `name=$1 stop=
trap 'echo "$name heard TERM"; stop=yes' TERM
trap 'echo "$name heard USR1"; stop=yes' USR1
case $name in
  parent) sh tree.sh child & setsid sh tree.sh loner & ;;
  child) sh tree.sh grandchild & (sh tree.sh orphan &) ;;
esac
echo "$name ready"
until [ -n "$stop" ]; do sleep 1 & wait $!; done 2>/dev/null
[ "$name" = parent ] || sleep 7
echo "$name saved"`;
const LONG = { timeout: 300_000 };
const NAMES = ['parent', 'child', 'grandchild', 'loner', 'orphan'];
const RUN_TREE = sh('[ "$SORTIE_ATTEMPT" = 1 ] || exit 0; exec sh tree.sh parent');

const prefixesOf = (ranks) => (ranks === 1 ? [''] : Array.from({ length: ranks }, (_, rank) => `${rank}: `));
const wordsOf = (ranks, ...words) =>
  prefixesOf(ranks)
    .flatMap((prefix) => NAMES.flatMap((name) => words.map((word) => `${prefix}${name} ${word}`)))
    .sort();
const saidIn = (log, pattern) =>
  log
    .split('\n')
    .filter((line) => pattern.test(line))
    .sort();

/** Starts the tree, waits until all of it runs, and gives the job's id. */
async function plant(world, nodes, flags = [], ranks = nodes) {
  world.write({ 'tree.sh': TREE });
  const id = await world.submit(['--nodes', String(nodes), ...flags, ...RUN_TREE]);
  await until('every process to be ready', async () => {
    const { stdout } = await world.sortie(['logs', id]);
    return saidIn(stdout, /ready$/).length === wordsOf(ranks, 'ready').length;
  });
  return id;
}

async function expectAllToSave({ world, expect }, id, ranks, signal, ending) {
  expect(await world.json(['wait', id])).toMatchObject(ending);
  const log = world.output(id, 'sortie.log');
  expect(saidIn(log, /heard|saved$/), log).toEqual(wordsOf(ranks, `heard ${signal}`, 'saved'));
}

for (const nodes of [1, 2]) {
  describe.concurrent(`on ${nodes} nodes, each process has one signal and its grace`, () => {
    test('at a cancel', async ({ world, kubeWith, expect }) => {
      kubeWith();
      const id = await plant(world, nodes);
      await world.json(['cancel', id]);
      await expectAllToSave({ world, expect }, id, nodes, 'TERM', { state: 'cancelled' });
    });

    test('at the time limit', async ({ world, kubeWith, expect }) => {
      kubeWith();
      const id = await plant(world, nodes, ['--time', '15s']);
      await expectAllToSave({ world, expect }, id, nodes, 'TERM', { state: 'failed', reason: 'timeout' });
    });

    test('when Kueue evicts the job', async ({ world, kubeWith, expect }) => {
      const kube = kubeWith();
      const queue = await kube.stoppedQueue();
      await queue.open();
      const id = await plant(world, nodes, ['--queue', queue.name]);
      await queue.drain();
      await world.reaches(id, 'queued');
      await queue.open();
      await expectAllToSave({ world, expect }, id, nodes, 'TERM', { state: 'succeeded', attempt: 2 });
    });

    test('with several ranks in each pod', async ({ world, kubeWith, expect }) => {
      kubeWith();
      const id = await plant(world, nodes, ['--tasks-per-node', '2'], 2 * nodes);
      await world.json(['cancel', id]);
      await expectAllToSave({ world, expect }, id, 2 * nodes, 'TERM', { state: 'cancelled' });
    });

    test('when its pods are deleted', async ({ world, kubeWith, expect }) => {
      const kube = kubeWith();
      const id = await plant(world, nodes);
      await kube.admin(['delete', 'pods', '-l', `sortie/id=${id}`, '--wait=false']);
      await expectAllToSave({ world, expect }, id, nodes, 'TERM', { state: 'failed', reason: 'preempted' });
    });
  });
}

describe.concurrent('signals in a pod', () => {
  test('the warning of --requeue reaches each process once', async ({ world, kubeWith, expect }) => {
    kubeWith();
    const id = await plant(world, 1, ['--requeue', '--time', '30s', '--warn-before', '15s']);
    await expectAllToSave({ world, expect }, id, 1, 'USR1', { state: 'succeeded', attempt: 2 });
  });

  test(
    'attempts that the warning kills with nothing saved end after the third',
    LONG,
    async ({ world, kubeWith, expect }) => {
      const kube = kubeWith();
      const id = await world.submit(['--requeue', '--time', '10s', '--', 'sleep', '1000']);
      await kube.admin(['wait', '--for', 'condition=Failed', '--timeout=240s', `job/${id}`]);
      expect(await world.json(['wait', id])).toMatchObject({ reason: 'timeout', attempt: 3, detail: SAVED_NOTHING });
    },
  );

  test('an entrypoint that passes no signal on keeps none from the command', async ({ world, kubeWith, expect }) => {
    const containers = [{ name: 'job', command: ['sh', '-c', '"$@"; exit', 'sh'] }];
    const kube = kubeWith({ entrypoint: true, patch: { spec: { template: { spec: { containers } } } } });
    const id = await plant(world, 1);
    await kube.admin(['delete', 'pods', '-l', `sortie/id=${id}`, '--wait=false']);
    await expectAllToSave({ world, expect }, id, 1, 'TERM', { state: 'failed', reason: 'preempted' });
  });

  test("a longer grace of the pod is the command's too", async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ patch: { spec: { template: { spec: { terminationGracePeriodSeconds: 90 } } } } });
    const id = await world.submit(sh(`trap 'sleep 35; echo saved; exit' TERM; echo ready; sleep 1000 & wait`));
    await world.prints(id, 'ready');
    await kube.admin(['delete', 'pods', '-l', `sortie/id=${id}`, '--wait=false']);
    expect(await world.json(['wait', id])).toMatchObject({ reason: 'preempted' });
    expect(world.output(id, 'sortie.log')).toBe('ready\nsaved\n');
  });

  test('a rank that runs out of memory is named, and its peer may save', async ({ world, kubeWith, expect }) => {
    kubeWith();
    const line = `if [ $NODE_RANK = 1 ]; then sleep 5; sh -c 'tail /dev/zero'; exit; fi
      trap 'sleep 3; echo saved; exit' TERM; sleep 1000 & wait`;
    const job = await world.json(['run', '--nodes', '2', '--memory', '32M', ...sh(line)]);
    expect(job).toMatchObject({ reason: 'oom', detail: expect.stringMatching(/^Rank 1 failed first.*--memory/) });
    expect(world.output(job.id, 'sortie.log')).toContain('0: saved\n');
  });
});
