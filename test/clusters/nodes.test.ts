import { randomBytes, randomInt } from 'node:crypto';
import { exitOf } from '../../src/backends/kubernetes/exit-record.ts';
import { stateOf } from '../../src/backends/kubernetes/objects.ts';
import { GATE, MEETING, sh } from '../contract/jobs.ts';
import { casesOn } from '../support/cases.ts';
import { STORES, test } from '../support/kube-site.ts';
import { kubeTarget } from '../support/kube-target.ts';
import { commandLinesWith } from '../support/processes.ts';
import { prints } from '../support/site.ts';
import { slurmTarget } from '../support/slurm-target.ts';
import { until } from '../support/world.ts';

const TWO = ['--nodes', '2'];

const TARGETS = {
  alpha: slurmTarget('alpha'),
  kube: kubeTarget('kube', {}),
  'kube with a workspace': kubeTarget('kube', { workspace: 'workspace' }),
};

/** A sleep that no other process has in its command line. */
function ownSleep() {
  const seconds = `300.${randomInt(1e9)}`;
  return {
    line: `sleep ${seconds}`,
    ends: () => until('every rank to stop', () => commandLinesWith(`sleep\0${seconds}`).length === 0),
    starts: (count) => until('the ranks to sleep', () => commandLinesWith(`sleep\0${seconds}`).length >= count),
  };
}

function linesOf(text) {
  return text.split('\n').filter(Boolean).sort();
}

for (const [label, target] of Object.entries(TARGETS)) {
  const it = casesOn(target, label);

  it('the ranks meet, and the log and outputs of each come home', async ({ world, expect, configure }) => {
    configure({ multi_node: { env: { NET: 'rdma' } } });
    // srun cuts lines at 1024 bytes.
    const long = [1023, 1024, 1025, 5000].map((length) => 'x'.repeat(length)).join('\n');
    const line = `meet "from $NODE_RANK of $NNODES on $NET"; echo "${long}"; echo $NODE_RANK >same; printf last >&2`;
    const run = await world.sortie(['run', '--json', ...TWO, ...sh(MEETING + line)]);
    const { id, ...job } = JSON.parse(run.stdout);
    expect(job, run.stderr).toMatchObject({ state: 'succeeded', nodes: 2 });
    const short = linesOf(world.output(id, 'sortie.log')).filter((text) => !/^[01]: x*$/.test(text));
    expect(short).toEqual(['0: from 1 of 2 on rdma', '0: last', '1: from 0 of 2 on rdma', '1: last']);
    expect((await world.sortie(['logs', id, '--rank', '1'])).stdout).toBe(`from 0 of 2 on rdma\n${long}\nlast\n`);
    if (label !== 'kube') return expect(world.outputs(id)).toEqual(['heard-0', 'heard-1', 'same']);
    expect(world.outputs(id)).toEqual(['heard-0', 'heard-1', 'rank-1/same', 'same']);
    expect([world.output(id, 'same'), world.output(id, 'rank-1/same')]).toEqual(['0\n', '1\n']);
  });

  if (label !== 'kube with a workspace') {
    it('two ranks on each node are numbered as one world, and their bars show', async ({ world, expect }) => {
      const line = `printf '\\r%s\\r' "$RANK/$WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE $NODE_RANK"; sleep 300`;
      const id = await world.submit([...TWO, '--tasks-per-node', '2', ...sh(line)]);
      for (const text of ['0: 0/4 0/2 0\n', '1: 1/4 1/2 0\n', '2: 2/4 0/2 1\n', '3: 3/4 1/2 1\n'])
        await world.prints(id, text);
      expect((await world.sortie(['logs', id, '--rank', '3'])).stdout).toBe('3/4 1/2 1\n');
      expect((await world.sortie(['exec', id, '--rank', '3', ...sh('echo $RANK $NODE_RANK')])).stdout).toBe('3 1\n');
    });
  }

  it('the first rank to fail gives the code, though its peer then crashes', async ({ world, expect }) => {
    const sleep = ownSleep();
    // As in a collective, rank 0 fails when its connection closes. Rank 1 leaves a worker that is slow to go.
    const line = `if [ $NODE_RANK = 0 ]; then trap 'exit 9' TERM; talk cat; exit 9; fi
      (trap '' TERM; ${sleep.line}) & talk sh -c ': >met; exec ${sleep.line}' &
      until [ -e met ]; do sleep 0.1; done; echo broken; exit 7`;
    const run = await world.sortie(['run', ...TWO, ...sh(MEETING + line)]);
    expect(run).toMatchObject({ code: 7, stdout: expect.stringContaining('1: broken\n') });
    await sleep.ends();
  });

  it('a failed rank stops the other with no client there', async ({ world, expect }) => {
    const sleep = ownSleep();
    const line = `if [ $NODE_RANK = 0 ]; then ${sleep.line} & meet a; wait; fi; meet b; ${GATE}; echo broken; exit 7`;
    const id = await world.submit([...TWO, ...sh(MEETING + line)]);
    await sleep.starts(1);
    await world.sortie(['exec', id, '--rank', '1', '--', 'touch', 'gate']);
    await sleep.ends();
    expect(await world.json(['wait', id])).toMatchObject({ state: 'failed', reason: 'exit', exitCode: 7 });
    expect(world.output(id, 'sortie.log')).toContain('1: broken\n');
  });

  it('exec reaches each rank, and a cancel stops both', async ({ world, expect }) => {
    const sleep = ownSleep();
    const id = await world.submit([...TWO, ...sh(`echo up; ${sleep.line}`)]);
    const rankIn = (rank) => world.sortie(['exec', id, '--rank', rank, ...sh('echo $NODE_RANK')]);
    const answers = await Promise.all(['0', '1', '2'].map(rankIn));
    expect(answers).toMatchObject([{ stdout: '0\n' }, { stdout: '1\n' }, { code: 2 }]);
    await sleep.starts(2);
    expect(await world.json(['cancel', id])).toMatchObject([{ state: 'cancelled' }]);
    await sleep.ends();
    expect(await world.json(['wait', id])).toMatchObject({ exitCode: 143 });
    expect(linesOf(world.output(id, 'sortie.log'))).toEqual(expect.arrayContaining(['0: up', '1: up']));
  });

  it('the time limit stops both', async ({ world, expect }) => {
    const sleep = ownSleep();
    const job = await world.json(['run', ...TWO, '--time', '2s', ...sh(sleep.line)]);
    expect(job).toMatchObject({ reason: 'timeout', exitCode: 124 });
    await sleep.ends();
  });

  if (target.name === 'kube') {
    it('a large folder reaches both pods', async ({ world, expect }) => {
      world.write({ weights: randomBytes(3_000_000) });
      const run = await world.sortie(['run', ...TWO, ...sh('wc -c <weights')]);
      expect([run.code, linesOf(run.stdout)], run.stderr).toEqual([0, ['0: 3000000', '1: 3000000']]);
    });
  }
}

// Rank 0 fails once the runner has seen rank 1 end. Rank 1's pod then still waits for a worker.
const SLOW_FIRST_FAILURE = sh(`${MEETING}if [ $NODE_RANK = 0 ]; then talk cat; exit 9; fi
  (trap '' TERM; sleep 60) & talk sh -c ': >met; until [ -e $0 ]; do sleep 0.1; done; sleep 0.1' "$ENDED" &
  until [ -e met ]; do sleep 0.1; done; exit 7`);

function jobFails(kube, id) {
  return until('the Job to fail', async () =>
    (await kube.objects(id, 'jobs'))[0].status.conditions?.some(({ type }) => type === 'Failed'),
  );
}

test.concurrent('with no client there, a rank that is slow to wind up still fails first', async ({
  world,
  kubeWith,
  expect,
}) => {
  const kube = kubeWith({ workspace: 'workspace' });
  const id = await world.submit([...TWO, '-e', 'ENDED=../../*.1/ended', ...SLOW_FIRST_FAILURE]);
  await jobFails(kube, id);
  expect(await world.json(['wait', id])).toMatchObject({ exitCode: 7, detail: 'Rank 1 failed first.' });
});

test.concurrent('the workspace still tells so when the pods have gone', async ({ world, kubeWith, expect }) => {
  const kube = kubeWith({ workspace: 'workspace' });
  const id = await world.submit([...TWO, '-e', 'ENDED=../../*.1/ended', ...SLOW_FIRST_FAILURE]);
  await jobFails(kube, id);
  await kube.admin(['delete', 'pods', '-l', `sortie/id=${id}`]);
  expect(await world.json(['wait', id])).toMatchObject({ reason: 'exit', exitCode: 7 });
});

test.concurrent('where each rank has a folder of its own, its peer gives it the time to', async ({
  world,
  kubeWith,
  expect,
}) => {
  // Which of two pods the kubelet reports first is chance, so both are kept.
  const kube = kubeWith({ patch: { spec: { template: { metadata: { finalizers: ['sortie/test'] } } } } });
  const id = await world.submit([...TWO, '-e', 'ENDED=../ended', ...SLOW_FIRST_FAILURE]);
  try {
    await jobFails(kube, id);
    const pods = await kube.objects(id, 'pods');
    const firstFailure = Math.min(...pods.map((pod) => Date.parse(exitOf(pod).endedAt)));
    const firstPodEnd = Math.min(...pods.map((pod) => Date.parse(stateOf(pod).terminated.finishedAt)));
    expect(firstPodEnd - firstFailure).toBeGreaterThan(3900);
    expect(await world.json(['status', id])).toMatchObject({ exitCode: 7, detail: 'Rank 1 failed first.' });
  } finally {
    for (const { metadata } of await kube.objects(id, 'pods'))
      await kube.admin(['patch', 'pod', metadata.name, '-p', '{"metadata": {"finalizers": null}}']);
  }
});

for (const [store, settings] of STORES) {
  test.concurrent(`a rank that crashes as its peer is deleted is not blamed, ${store}`, async ({
    world,
    kubeWith,
    expect,
  }) => {
    const kube = kubeWith(settings);
    const line = `if [ $NODE_RANK = 0 ]; then talk cat; exit 9; fi
      talk sh -c ': >met; exec sleep 300' & until [ -e met ]; do sleep 0.1; done; echo met; wait`;
    const run = world.start(['run', '--json', ...TWO, ...sh(MEETING + line)]);
    await prints(run, '1: met', 'stderr');
    const { id } = await world.json(['status']);
    await kube.admin([
      'delete',
      'pod',
      '-l',
      `sortie/id=${id},batch.kubernetes.io/job-completion-index=1`,
      '--wait=false',
    ]);
    expect(JSON.parse((await run.done).stdout), run.stderr).toMatchObject({ reason: 'preempted', exitCode: 125 });
  });
}

test.concurrent('Kueue admits the ranks as one, and the Service goes with the Job', async ({
  world,
  kubeWith,
  expect,
}) => {
  const kube = kubeWith({ multi_node: { resources: { 'rdma/rdma': 1 } } });
  const queue = await kube.stoppedQueue();
  const id = await world.submit([...TWO, '--queue', queue.name, '--', 'true']);
  const workload = await until('a Workload', async () =>
    JSON.parse(await kube.admin(['get', 'workloads', '-o', 'json'])).items.find(
      ({ metadata }) => metadata.ownerReferences?.[0].name === id,
    ),
  );
  const container = { resources: { limits: { 'rdma/rdma': '1' } } };
  expect(workload.spec.podSets).toMatchObject([{ count: 2, template: { spec: { containers: [container] } } }]);
  expect(await kube.objects(id, 'pods,services')).toMatchObject([
    { kind: 'Service', metadata: { ownerReferences: [{ kind: 'Job', name: id }] } },
  ]);
  await queue.open();
  expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
  await until('its objects to go', async () => !(await kube.objects(id, 'jobs,pods,secrets,services')).length);
});

test.concurrent('an eviction starts every rank again, as a second attempt', async ({ world, kubeWith, expect }) => {
  const kube = kubeWith({ workspace: 'workspace' });
  const queue = await kube.stoppedQueue();
  await queue.open();
  const line = 'echo try $SORTIE_ATTEMPT; [ $SORTIE_ATTEMPT = 2 ] || sleep 300';
  const run = world.start(['run', '--json', ...TWO, '--queue', queue.name, ...sh(line)]);
  for (const rank of [0, 1]) await prints(run, `${rank}: try 1`, 'stderr');
  await kube.admin([
    'patch',
    'localqueue',
    queue.name,
    '--type',
    'merge',
    '-p',
    '{"spec": {"stopPolicy": "HoldAndDrain"}}',
  ]);
  const { id } = await world.reaches('project', 'queued');
  await queue.open();
  expect(JSON.parse((await run.done).stdout), run.stderr).toMatchObject({ state: 'succeeded', attempt: 2 });
  const tries = linesOf(world.output(id, 'sortie.log')).filter((text) => text.includes('try'));
  expect(tries).toEqual(['0: try 1', '0: try 2', '1: try 1', '1: try 2']);
});
