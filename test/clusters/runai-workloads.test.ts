import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { GATE, logOf, MEETING, openGate, sh } from '../contract/jobs.ts';
import { newSecret } from '../contract/secrets.ts';
import { BUSYBOX } from '../support/kube-admin.ts';
import { admit, casesOnEach, inProject, objectsOf } from '../support/runai-target.ts';
import { until } from '../support/world.ts';

const TWO = ['--nodes', '2'];
const podOf = async (id) => (await objectsOf(id, 'pods')).at(-1);
/** The pod as it was asked for, before the project's namespace and its scheduler change it. */
const templateOf = async (id) => (await objectsOf(id, 'jobs'))[0].spec.template;

/** The stand-in takes an eviction for a preemption. A scheduler may also just delete the pod. */
function preempt({ metadata: { name } }, way) {
  if (way === 'api') return inProject(['delete', 'pod', name, '--wait=false']);
  const path = `/api/v1/namespaces/runai-ada/pods/${name}/eviction`;
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
  return inProject(['create', '--raw', path, '-f', '-'], JSON.stringify(eviction));
}

for (const it of casesOnEach(['v2-alone', 'api', 'v1', 'v2', 'v1-alone'], 2)) {
  it('a preempted job is queued, and then runs as attempt 2', async ({ world, expect, target, configure }) => {
    const gated = { spec: { template: { spec: { schedulingGates: [{ name: 'testbed.local/full' }] } } } };
    configure(target.name === 'api' ? { patch: gated } : { node_pools: 'full' });
    const run = world.start(['run', '--json', '-n', 'train', ...sh(`echo began; ${GATE}; echo 42 >result`)]);
    await until('the submission', () => run.stderr.includes('submitted'));
    const { id } = await world.reaches('train', 'queued');
    await admit(id);
    await until('the first attempt', () => run.stderr.includes('began'));
    await world.reaches(id, 'running');
    await preempt(await podOf(id), target.name);
    expect(await world.reaches(id, 'queued')).toMatchObject({
      attempt: 2,
      detail: expect.stringMatching(/scheduling gates|pending/),
    });
    await admit(id);
    await until('the second attempt', () => /began[\s\S]*began/.test(run.stderr));
    await openGate(world, target, id);
    expect(JSON.parse((await run.done).stdout)).toMatchObject({ state: 'succeeded', attempt: 2 });
    expect(world.output(id, 'sortie.log').match(/began|attempt \d/g)).toEqual(['began', 'attempt 2', 'began']);
    expect(world.output(id, 'result')).toBe('42\n');
  });
}

for (const it of casesOnEach(['v2'])) {
  it('under release 3.0, a fraction, a toleration and a Secret reach the pod', async (context) => {
    const { world, expect, target, configure } = context;
    const runai = target.runaiOf(world);
    runai.install(2, 3);
    const secret = `keys-${randomBytes(4).toString('hex')}`;
    await inProject(['create', 'secret', 'generic', secret, '--from-literal', 'key=found']);
    try {
      configure({ tolerations: 'team=ml:NoSchedule', volumes: { '/keys': { secret } } });
      const { id, state } = await world.json(['run', '--keep', '--gpus', '0.5', '--', 'cat', '/keys/key']);
      expect([state, world.output(id, 'sortie.log')]).toEqual(['succeeded', 'found']);
      const { metadata, spec } = await podOf(id);
      expect(metadata.annotations['gpu-fraction']).toBe('0.5');
      expect(spec.tolerations).toContainEqual({ key: 'team', operator: 'Equal', value: 'ml', effect: 'NoSchedule' });
      expect(runai.submissions[0]).toContain('--gpu-memory-portion-request');
    } finally {
      await inProject(['delete', 'secret', secret]);
    }
  });
}

for (const it of casesOnEach(['v1', 'v2', 'api'])) {
  it('a fraction, a uid, a new volume and an entrypoint reach the pod', async ({ world, expect, configure }) => {
    configure({
      image: 'testbed.local/entrypoint:1',
      entrypoint: true,
      uid: 1234,
      volumes: { '/new': { size: '1G' } },
    });
    const line = 'echo "$ENTRYPOINT_RAN $(id -u) $PET_NPROC_PER_NODE"; touch /new/file';
    const { id, state } = await world.json(['run', '--keep', '--gpus', '0.5', ...sh(line)]);
    expect([state, world.output(id, 'sortie.log')]).toEqual(['succeeded', expect.stringMatching(/^yes 1234 1$/m)]);
    const { metadata, spec } = await templateOf(id);
    expect([metadata.annotations['gpu-fraction'], spec.schedulerName]).toEqual(['0.5', 'runai-scheduler']);
    expect(spec.containers[0].resources.limits?.['nvidia.com/gpu']).toBeUndefined();
    await world.json(['gc']);
    await until('its objects to go', async () => (await objectsOf(id, 'jobs,pods,secrets')).length === 0);
  });
}

for (const it of casesOnEach(['v2', 'v1'])) {
  it('retries a failure, and never the time limit', async ({ world, expect }) => {
    const late = await world.submit(['--retries', '1', '--time', '1s', '--', 'sleep', '100']);
    const failing = await world.json(['run', '--retries', '1', ...sh('exit 3')]);
    expect(failing).toMatchObject({ exitCode: 3, attempt: 2 });
    await until('the workload to end', async () => (await objectsOf(late, 'jobs'))[0].status.conditions);
    expect(await objectsOf(late, 'pods')).toHaveLength(1);
    expect(await world.json(['wait', late])).toMatchObject({ reason: 'timeout', attempt: 1 });
  });

  it('a folder that fills several variables starts without the client', async ({ world, expect, target }) => {
    world.write({ data: randomBytes(480_000) });
    const job = await world.json(['run', '-d', ...target.hold.flags, ...sh('wc -c <data')]);
    await target.hold.release(job);
    await until('the workload to end', async () => (await objectsOf(job.id, 'jobs'))[0].status.conditions);
    expect(await logOf(world, job.id)).toBe('480000\n');
  });

  it('no secret is in an argv, and every call names the project', async ({ world, expect, target }) => {
    const { word, value } = newSecret();
    const run = await world.sortie(['run', '--secret', 'TOKEN', ...sh('[ "$TOKEN" ]')], { env: { TOKEN: value } });
    const { calls, submissions } = target.runaiOf(world);
    expect(run.code, run.stderr).toBe(0);
    expect(JSON.stringify(calls)).not.toContain(word);
    // Nor is it there in packed form.
    expect(submissions[0].join(' ').length).toBeLessThan(2000);
    expect(calls.filter((words) => !words.includes('--help') && !words.join(' ').includes(' -p ada'))).toEqual([]);
  });
}

for (const it of casesOnEach(['v1-alone', 'v2', 'v2-alone', 'v1'], 2)) {
  it('an interactive job ends at its time limit, and is not started again', async ({ world, expect }) => {
    const id = await world.submit(['--interactive', '--keep', '--time', '1s']);
    await until('the workload to end', async () => (await objectsOf(id, 'jobs'))[0].status.conditions);
    expect(await objectsOf(id, 'pods')).toHaveLength(1);
    expect(await world.json(['wait', id])).toMatchObject({ reason: 'timeout', attempt: 1 });
  });

  it('a large folder goes in, and large outputs come home', async ({ world, expect }) => {
    const data = randomBytes(1_200_000).toString('hex');
    world.write({ data });
    const { id } = await world.json(['run', '--', 'cp', 'data', 'copy']);
    expect(world.output(id, 'copy') === data).toBe(true);
  });

  it('runs once when the reply to submit is lost', async ({ world, expect, target }) => {
    const runai = target.runaiOf(world);
    runai.suffer('lost reply');
    const run = await world.sortie(['run', '--', 'echo', 'ran']);
    expect(run).toMatchObject({ code: 0, stdout: 'ran\n', stderr: expect.stringContaining('accepted all the same') });
    expect(runai.submissions).toHaveLength(1);
  });

  it('K14: a job that dies right after its creation never counts as running', async ({ world, expect, configure }) => {
    configure({ image: 'testbed.local/absent:1', start_grace: '1s' });
    const run = await world.sortie(['run', '--json', '--', 'true']);
    expect(JSON.parse(run.stdout)).toMatchObject({ state: 'failed', reason: 'image', startedAt: null });
    expect(run).toMatchObject({ code: 125, stderr: expect.stringContaining('cannot be pulled') });
    await until('its volume to go', async () => !(await objectsOf(JSON.parse(run.stdout).id, 'pvc')).length);
  });
}

for (const it of casesOnEach(['v2', 'v1-alone'])) {
  it('removes a job that turns up after a refusal in unknown words', async ({ world, expect, target }) => {
    const runai = target.runaiOf(world);
    runai.suffer('odd refusal');
    expect((await world.sortie(['run', '--', 'sleep', '600'])).stderr).toContain('could not be handled');
    runai.suffer();
    execFileSync(runai.program, runai.submissions[0]);
    const [{ id }] = await world.json(['ls', '--all']);
    await until('its removal', async () => {
      await world.sortie(['status', id]);
      return (await objectsOf(id, 'jobs')).length === 0;
    });
  });

  it('sends again when the request was lost', async ({ world, expect, target }) => {
    const runai = target.runaiOf(world);
    runai.suffer('lost request');
    const run = await world.sortie(['run', '--', 'echo', 'ran']);
    expect(run).toMatchObject({ code: 0, stdout: 'ran\n', stderr: expect.stringContaining('accepted all the same') });
    expect(runai.submissions.length).toBeGreaterThan(1);
  });
}

for (const it of casesOnEach(['v1-alone', 'v1'])) {
  it('K14: a job is stale while runai fails, and outlives an update to v2', async ({ world, expect, target }) => {
    const runai = target.runaiOf(world);
    const id = await world.submit(sh(`echo up; ${GATE}; exit 4`));
    await world.prints(id, 'up');
    await world.reaches(id, 'running');
    const reasons = { 'logged out': 'runai login', outage: 'refused', 'strange output': 'does not know' };
    for (const [trouble, words] of Object.entries(reasons)) {
      runai.suffer(trouble);
      const stale = { state: 'running', stale: true, staleBecause: expect.stringContaining(words) };
      expect(await world.json(['status', id])).toMatchObject(stale);
    }
    runai.suffer();
    runai.install(2);
    await openGate(world, target, id);
    expect(await world.json(['wait', id])).toMatchObject({ exitCode: 4, stale: false, attempt: 1 });
    expect(await objectsOf(id, 'jobs')).toEqual([]);
  });
}

for (const it of casesOnEach(['api'])) {
  it("KAI's scheduler and queue are named", async ({ world, expect, configure }) => {
    configure({ scheduler: 'kai', namespace: 'runai-ada' });
    const { id, state } = await world.json(['run', '--keep', '--gpu-memory', '4G', '--', 'true']);
    const { metadata, spec } = await podOf(id);
    expect([state, spec.schedulerName]).toEqual(['succeeded', 'kai-scheduler']);
    expect(metadata).toMatchObject({ labels: { 'kai.scheduler/queue': 'ada' }, annotations: { 'gpu-memory': '4096' } });
  });

  it('an init container that fails is no preemption', async ({ world, expect, configure }) => {
    const initContainers = [{ name: 'own', image: BUSYBOX, command: ['false'] }];
    configure({ patch: { spec: { template: { spec: { initContainers } } } } });
    const { id, state } = await world.json(['run', '--keep', '--', 'true']);
    expect([state, (await objectsOf(id, 'pods')).length]).toEqual(['failed', 1]);
    await until('the Job to count it', async () => (await objectsOf(id, 'jobs'))[0].status.failed === 1);
  });

  it('an image without sh is named as the cause', async ({ world, expect, configure }) => {
    configure({ image: 'testbed.local/nosh:1' });
    expect(await world.json(['run', '--', 'true'])).toMatchObject({
      reason: 'image',
      detail: expect.stringContaining('needs sh'),
    });
  });

  it('the CRD takes a PyTorchJob, and refuses one that breaks its schema', async ({ world, expect, configure }) => {
    configure({ node_selector: { 'testbed.local/absent': 'true' } });
    const id = await world.submit(['--nodes', '3', '--gpus', '1', '--', 'true']);
    const [{ spec }] = await objectsOf(id, 'pytorchjobs');
    expect(spec.pytorchReplicaSpecs).toMatchObject({ Master: { replicas: 1 }, Worker: { replicas: 2 } });
    await world.reaches(id, 'queued');
    expect(await world.json(['cancel', id])).toMatchObject([{ state: 'cancelled' }]);
    expect(await objectsOf(id, 'pytorchjobs')).toEqual([]);

    configure({ patch: { spec: { runPolicy: { noSuchField: 1 } } } });
    const refused = await world.sortie(['run', ...TWO, '--', 'true']);
    expect(refused).toMatchObject({ code: 125, stderr: expect.stringContaining('noSuchField') });
  });
}

// These need the training operator.
for (const it of casesOnEach(['api', 'v1', 'v2'], 0)) {
  it('two ranks meet, and a worker may outlast the master', async ({ world, expect }) => {
    const line = 'meet "from $NODE_RANK of $NNODES"; sleep $((NODE_RANK * 4)); echo done';
    const run = await world.sortie(['run', '--json', ...TWO, ...sh(MEETING + line)]);
    const { id, state } = JSON.parse(run.stdout);
    expect(state, run.stderr).toBe('succeeded');
    const lines = world.output(id, 'sortie.log').trim().split('\n').sort();
    expect(lines).toEqual(['0: done', '0: from 1 of 2', '1: done', '1: from 0 of 2']);
    expect(world.outputs(id)).toEqual(['heard-0', 'heard-1']);
  });

  for (const rank of [0, 1]) {
    it(`rank ${rank} fails, and the job ends with its code, though no client watches`, async ({ world, expect }) => {
      const line = `meet hello; [ $NODE_RANK != ${rank} ] || { echo broke; exit 7; }; sleep 300`;
      const id = await world.submit([...TWO, ...sh(MEETING + line)]);
      const isOver = async () => (await objectsOf(id, 'pods')).map(({ status }) => status.phase).join() === 'Failed';
      await until('the operator to stop the other rank', isOver);
      const detail = expect.stringContaining(`Rank ${rank} failed first`);
      expect(await world.json(['wait', id])).toMatchObject({ state: 'failed', exitCode: 7, attempt: 1, detail });
      expect(world.output(id, 'sortie.log')).toContain(`${rank}: broke`);
    });
  }
}
