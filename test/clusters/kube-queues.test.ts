import { setTimeout as delay } from 'node:timers/promises';
import { describe } from 'vitest';
import { POD_GATE, STORES, test } from '../support/kube-site.ts';
import { becomes, prints, sh } from '../support/site.ts';
import { until } from '../support/world.ts';

const QUEUES = { v100: 'v100-localqueue', a100: 'a100-localqueue', none: 'cpu-queue' };

describe.concurrent('Kueue', () => {
  test('K11: a second job waits for the quota, and that counts against no limit', async ({
    world,
    kubeWith,
    expect,
  }) => {
    const kube = kubeWith({ start_grace: '1s' });
    kube.configure({ queues: { v100: await kube.queueForOneGpu() } });
    const first = await world.submit(['--gpus', 'v100', ...sh(POD_GATE)]);
    await world.reaches(first, 'running');
    const second = world.start(['run', '--gpus', 'v100', '--time', '15s', '--', 'echo', 'second']);
    await prints(second, 'queued on kube. Kueue says:', 'stderr');
    expect(second.stderr).toContain('insufficient unused quota for nvidia.com/gpu');
    // Its whole time limit passes in the queue.
    await delay(15_000);
    expect(await world.json(['status'])).toMatchObject({ state: 'queued', startedAt: null });
    await kube.openGate(first);
    expect(await second.done).toMatchObject({ code: 0, stdout: 'second\n' });
  });

  test('K11: says at once that a queue is wrong, or a request too large', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ queues: QUEUES });
    const wrong = await world.sortie(['run', '-d', '--queue', 'v100-localqeue', '--', 'true']);
    expect(wrong).toMatchObject({ code: 125, stderr: expect.stringContaining('Did you mean v100-localqueue?') });
    expect(await kube.objects((await world.json(['status'])).id)).toEqual([]);

    // A submission waits only moments for Kueue's word, so on a busy cluster it may miss that.
    const id = await until('a submission to say so', async () => {
      const { stdout, stderr } = await world.sortie(['run', '-d', '--gpus', 'v100:9', '--', 'true']);
      return /Waiting will not help: .*maximum capacity/.test(stderr) && stdout.trim();
    });
    expect(await world.json(['status', id])).toMatchObject({
      state: 'queued',
      detail: expect.stringMatching(/^Waiting will not help: .*maximum capacity/),
    });
  });

  test('K13: works where Workloads are forbidden', async ({ world, kubeWith, expect }) => {
    const queue = await kubeWith({ namespace: 'restricted' }).stoppedQueue();
    const run = world.start(['run', '--queue', queue.name, '--', 'echo', 'admitted']);
    await prints(run, `It waits for the queue ${queue.name}. You may not read Workloads`, 'stderr');
    await queue.open();
    expect(await run.done).toMatchObject({ code: 0, stdout: 'admitted\n' });
  });

  const CASES = [...STORES, ['where Workloads are forbidden', { namespace: 'restricted' }]];
  for (const [where, settings] of CASES) {
    test(`K12: a preempted job is queued again, and its log goes on, ${where}`, async ({ world, kubeWith, expect }) => {
      const kube = kubeWith(settings);
      kube.configure({ queues: { v100: await kube.queueForOneGpu() } });
      const line = `trap 'echo saving; exit 0' TERM; echo "started $SORTIE_ATTEMPT"; ${POD_GATE}; echo 42 >result`;
      const low = world.start(['run', '--gpus', 'v100', '--priority', 'low', ...sh(line)]);
      await prints(low, 'started');
      const { id } = await world.json(['status']);
      const high = await world.submit(['--gpus', 'v100', '--priority', 'high', ...sh(POD_GATE)]);
      expect(await world.reaches(id, 'queued')).toMatchObject({ attempt: 2, detail: expect.any(String) });
      await kube.openGate(high);
      await prints(low, 'attempt 2\nstarted');
      await kube.openGate(id);
      const { code, stdout } = await low.done;
      const log = `started 1\nsaving\nsortie: attempt 2\nstarted ${settings.workspace === 'none' ? 1 : 2}\n`;
      // The shell remarks on the sleep that the signal ended.
      expect([code, stdout.replace('Terminated\n', '')]).toEqual([0, log]);
      expect(await world.json(['status', id])).toMatchObject({ state: 'succeeded', attempt: 2 });
      expect(world.output(id, 'result')).toBe('42\n');
    });
  }

  test('K12: an attempt starts only once the one before has ended', async ({ world, kubeWith, expect }) => {
    const patch = { spec: { template: { spec: { terminationGracePeriodSeconds: 120 } } } };
    const kube = kubeWith({ workspace: 'workspace', patch });
    kube.configure({ queues: { v100: await kube.queueForOneGpu() } });
    // The runner is held too, as it would kill the command after a fixed time.
    const line = `[ "$SORTIE_ATTEMPT" = 1 ] || exit 0; trap '' TERM; kill -STOP $PPID; echo ready; ${POD_GATE}
      echo ended; kill -CONT $PPID; sleep 1`;
    const id = await world.submit(['--gpus', 'v100', '--priority', 'low', ...sh(line)]);
    await world.prints(id, 'ready');
    const high = await world.submit(['--gpus', 'v100', '--priority', 'high', '--', 'true']);
    // Kueue admits the job again while its first pod, which ignores TERM, still runs.
    await becomes(world, id, ({ detail }) => detail === 'Its pod is being stopped.');
    await world.json(['cancel', high]);
    await until('a new admission', async () => !(await kube.objects(id, 'jobs'))[0].spec.suspend);
    expect(await kube.objects(id, 'pods')).toHaveLength(1);
    await kube.openGate(id);
    expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded', attempt: 2 });
    expect(world.output(id, 'sortie.log')).toBe('ready\nended\nsortie: attempt 2\n');
  });

  test('check names the queues, and what is wrong', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ queues: QUEUES, workspace: 'workspace' });
    const levels = async () =>
      (await world.json(['check']))[0].findings.map(({ subject, level }) => `${subject} ${level}`);
    expect(await levels()).toEqual(['kubernetes ok', 'rights ok', 'queues ok', 'workspace ok']);
    kube.configure({ queues: { v100: 'absent' }, workspace: 'absent' });
    expect(await levels()).toEqual(['kubernetes ok', 'rights ok', 'queues error', 'workspace error']);
    kube.configure({ namespace: 'default' });
    expect(await levels()).toContain('rights error');
  });
});
