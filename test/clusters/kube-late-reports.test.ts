import { describe } from 'vitest';
import { POD_GATE, test } from '../support/kube-site.ts';
import { sh } from '../support/site.ts';
import { until } from '../support/world.ts';

/** A pod in which the command has run `LAST` stays until it is deleted, as if its kubelet were late to report its end. */
const LAST = 'touch /dev/shm/last';
const STAY = `sh /.sortie/in/pod.sh & trap 'kill $!' TERM; wait $!; code=$?; trap 'exit $code' TERM
while [ -e /dev/shm/last ]; do touch /dev/shm/over; sleep 0.3; done; exit $code`;
const startingWith = (script) => ({
  spec: { template: { spec: { containers: [{ name: 'job', command: ['sh', '-c', script] }] } } },
});
const SAY = 'echo "ran $SORTIE_ATTEMPT"; echo data >"result-$SORTIE_ATTEMPT"';

/** Submits a job whose pods stay. `evict` waits for so many of them, and has Kueue evict the Job and admit it again. */
async function submit({ world, kubeWith }, settings, args) {
  const kube = kubeWith({ patch: startingWith(STAY), ...settings });
  const queue = await kube.stoppedQueue();
  await queue.open();
  const id = await world.submit(['--queue', queue.name, ...args]);
  const have = (file, count) =>
    until(`${count} pods to have ${file}`, async () => {
      const test = ({ metadata }) => kube.admin(['exec', metadata.name, '--', 'test', '-e', `/dev/shm/${file}`]);
      const answers = await Promise.allSettled((await kube.objects(id, 'pods')).map(test));
      return answers.filter(({ status }) => status === 'fulfilled').length === count;
    });
  const evict = async (count = 1) => {
    await have('over', count);
    await queue.drain();
    await until('its pods to go', async () =>
      (await kube.objects(id, 'pods')).every(
        ({ status, metadata }) => status.phase === 'Failed' && !metadata.deletionTimestamp,
      ),
    );
    await queue.open();
    await until('its Job to end', async () =>
      (await kube.objects(id, 'jobs'))[0].status.conditions.some(({ type }) => /^(Complete|Failed)$/.test(type)),
    );
  };
  return { id, have, evict };
}

const runsIn = (log) => log.match(/ran \d+/g);

describe.concurrent("an eviction between a command's end and the kubelet's report", () => {
  const ENDS = {
    'a success': [{}, [], LAST, { state: 'succeeded', exitCode: 0 }],
    'a failure, with a workspace': [{ workspace: 'workspace' }, [], `${LAST}; exit 3`, { reason: 'exit', exitCode: 3 }],
    'a lack of memory': [{}, ['--memory', '32M'], `${LAST}; tail /dev/zero; exit 1`, { reason: 'oom' }],
    'the time limit': [{}, ['--time', '2s'], `${LAST}; sleep 300`, { reason: 'timeout' }],
  };
  for (const [end, [settings, flags, line, expected]] of Object.entries(ENDS)) {
    test(`does not undo ${end}`, async ({ world, kubeWith, expect }) => {
      const { id, evict } = await submit({ world, kubeWith }, settings, [...flags, ...sh(`${SAY}; ${line}`)]);
      await evict();
      const job = await world.json(['wait', id]);
      expect(job).toMatchObject(expected);
      expect(runsIn(world.output(id, 'sortie.log'))).toEqual(['ran 1']);
      expect(world.outputs(id)).toEqual(['result-1']);
      expect(Date.parse(job.startedAt)).toBeLessThanOrEqual(Date.parse(job.endedAt));
    });
  }

  for (const evicted of [1, 2]) {
    test(`leaves --retries 1 two runs, when it follows run ${evicted}`, async ({ world, kubeWith, expect }) => {
      const line = `${SAY}; [ $SORTIE_ATTEMPT != ${evicted} ] || ${LAST}; exit 3`;
      const { id, evict } = await submit({ world, kubeWith }, {}, ['--retries', '1', ...sh(line)]);
      await evict();
      expect(await world.json(['wait', id])).toMatchObject({ reason: 'exit', exitCode: 3 });
      expect(runsIn(world.output(id, 'sortie.log'))).toEqual(['ran 1', 'ran 2']);
    });
  }

  test('does not undo a cancel', async ({ world, kubeWith, expect }) => {
    const line = `${SAY}; [ $SORTIE_ATTEMPT = 1 ] || exit; ${LAST}; ${POD_GATE}`;
    const { id, have, evict } = await submit({ world, kubeWith }, {}, sh(line));
    await have('last', 1);
    const cancel = world.start(['cancel', id]);
    await have('over', 1);
    cancel.child.kill('SIGKILL');
    await evict();
    expect(await world.json(['wait', id])).toMatchObject({ state: 'cancelled' });
    expect(runsIn(world.output(id, 'sortie.log'))).toEqual(['ran 1']);
  });

  test('runs no task of a sweep again', async ({ world, kubeWith, expect }) => {
    const args = ['--sweep', 'code=0,3', ...sh(`${SAY}; ${LAST}; exit {{code}}`)];
    const { id, evict } = await submit({ world, kubeWith }, {}, args);
    await evict(2);
    expect((await world.json(['wait', id])).tasks.map(({ exitCode }) => exitCode)).toEqual([0, 3]);
    for (const task of [0, 1]) expect(runsIn(world.output(id, `${task}/sortie.log`))).toEqual(['ran 1']);
  });

  for (const [store, settings] of Object.entries({ 'its own volume': {}, 'a workspace': { workspace: 'workspace' } })) {
    test(`runs no rank again, on ${store}`, async ({ world, kubeWith, expect }) => {
      const { id, evict } = await submit({ world, kubeWith }, settings, ['--nodes', '2', ...sh(`${SAY}; ${LAST}`)]);
      await evict(2);
      expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
      expect(runsIn(world.output(id, 'sortie.log'))).toEqual(['ran 1', 'ran 1']);
    });
  }

  test('leaves the exit code to the rank that failed first', async ({ world, kubeWith, expect }) => {
    // Rank 1 fails first, and its second pod is the later one to start.
    const late = `[ $JOB_COMPLETION_INDEX = 0 ] || [ ! -e /.sortie/volume/root-1 ] || sleep 10\n${STAY}`;
    const line = `${SAY}; ${LAST}; [ $NODE_RANK = 1 ] && exit 3; until [ -e /.sortie/volume/root-1/jobs/*.1/exit ]; do sleep 0.3; done; exit 4`;
    const { id, evict } = await submit({ world, kubeWith }, { patch: startingWith(late) }, [
      '--nodes',
      '2',
      ...sh(line),
    ]);
    await evict(2);
    expect(await world.json(['wait', id])).toMatchObject({ exitCode: 3, detail: 'Rank 1 failed first.' });
    expect(runsIn(world.output(id, 'sortie.log'))).toEqual(['ran 1', 'ran 1']);
  });
});
