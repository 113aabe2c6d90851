import { describe } from 'vitest';
import { POD_GATE, STORES, test } from '../support/kube-site.ts';
import { becomes, prints, sh } from '../support/site.ts';
import { until } from '../support/world.ts';

const HOG = 'tail /dev/zero';

describe.concurrent('a pod that cannot start', () => {
  const TROUBLES = {
    'a wrong image': [{ image: 'testbed.local/absent:1' }, 'image', 'testbed.local/absent:1'],
    'a wrong image, with a workspace': [{ image: 'testbed.local/absent:1', workspace: 'workspace' }, 'image', 'absent'],
    'a missing Secret': [{ volumes: { '/keys': { secret: 'absent' } } }, 'setup', 'secret "absent" not found'],
    'a missing service account': [{ service_account: 'absent' }, 'rejected', '"absent" not found'],
    // These need no grace.
    'pull_policy never': [{ image: 'absent', pull_policy: 'never', start_grace: '1h' }, 'image', 'not present'],
    'Pod Security': [{ namespace: 'restricted', host_ipc: true, start_grace: '1h' }, 'rejected', 'hostIPC'],
  };
  for (const [trouble, [settings, reason, words]] of Object.entries(TROUBLES)) {
    test(`K4: ends for ${trouble}, and says why`, async ({ world, kubeWith, expect }) => {
      const kube = kubeWith({ start_grace: '1s', ...settings });
      const job = await world.json(['run', '--', 'true']);
      expect(job).toMatchObject({ reason, exitCode: 125, detail: expect.stringContaining(words) });
      await kube.cleared(job.id);
      expect(await world.json(['gc'])).toMatchObject({ removed: [{ id: job.id }], failed: [] });
    });
  }

  test('K4: a job that a status query gave up on cannot start later', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ start_grace: '1s', volumes: { '/keys': { config_map: 'absent' } } });
    const id = await world.submit(['--', 'true']);
    expect(await world.reaches(id, 'failed')).toMatchObject({ reason: 'setup' });
    await until('its pod to go', async () => (await kube.objects(id, 'pods')).length === 0);
    const [job] = await kube.objects(id, 'jobs');
    expect(job.status.conditions).toContainEqual(expect.objectContaining({ reason: 'DeadlineExceeded' }));
  });

  test('K4: runs if what it lacks turns up within the grace', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith();
    const name = kube.labels.site;
    kube.configure({ volumes: { '/keys': { secret: name } } });
    const run = world.start(['run', '--', 'cat', '/keys/key']);
    await prints(run, `secret "${name}" not found`, 'stderr');
    await kube.create('v1', 'Secret', { stringData: { key: 'found' } }, name);
    expect(await run.done).toMatchObject({ code: 0, stdout: 'found' });
  });

  test('K4: refuses a missing claim, and waits on an impossible selector', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ volumes: { '/data': 'dataset' } });
    const refused = await world.sortie(['run', '-d', '--', 'true']);
    expect(refused).toMatchObject({ code: 125, stderr: expect.stringContaining('Did you mean datasets?') });
    kube.configure({ volumes: {}, node_selector: { disk: 'absent' } });
    const id = await world.submit(['--', 'true']);
    const job = await becomes(world, id, ({ detail }) => detail?.includes("didn't match Pod's node affinity/selector"));
    expect(job.state).toBe('queued');
    expect(await world.json(['cancel', id])).toMatchObject([{ state: 'cancelled' }]);
    await kube.cleared(id);
  });

  test('K13: says that a ResourceQuota refuses its pod', async ({ world, kubeWith, expect }) => {
    kubeWith({ namespace: 'capped' });
    const id = await world.submit(['--gpus', '2', '--', 'true']);
    expect(await becomes(world, id, ({ detail }) => detail)).toMatchObject({
      detail: expect.stringMatching(/^Waiting will not help: .*exceeded quota: gpus/),
    });
  });
});

describe.concurrent('a pod that is stopped', () => {
  for (const [victim, line] of Object.entries({ 'the main process': `exec ${HOG}`, 'a child': `${HOG}; exit 1` })) {
    test(`K5: reports an OOM kill of ${victim}`, async ({ world, kubeWith, expect }) => {
      kubeWith();
      const job = await world.json(['run', '--memory', '32M', ...sh(`echo before; ${line}`)]);
      expect(job).toMatchObject({ state: 'failed', reason: 'oom', detail: expect.stringContaining('--memory') });
      expect(world.output(job.id, 'sortie.log')).toContain('before\n');
    });
  }

  test('K5: reports an eviction for using too much disk', async ({ world, kubeWith, expect }) => {
    kubeWith({ resources: { 'ephemeral-storage': '1Mi' } });
    const job = await world.json(['run', ...sh('head -c 3000000 /dev/zero >/.sortie/pod/large; sleep 1000')]);
    expect(job).toMatchObject({ reason: 'node', exitCode: 125, detail: expect.stringMatching(/Evicted.*ephemeral/) });
  });

  test('K12: does not run a command again after its pod is deleted', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith();
    const run = world.start(['run', '--json', ...sh(`echo ready; ${POD_GATE}`)]);
    await prints(run, 'ready', 'stderr');
    const { id } = await world.json(['status']);
    await kube.admin(['delete', 'pod', '-l', `sortie/id=${id}`, '--wait=false']);
    expect(JSON.parse((await run.done).stdout)).toMatchObject({ reason: 'preempted', exitCode: 125, attempt: 1 });
    expect(world.output(id, 'sortie.log')).toMatch(/^ready\n/);
  });

  for (const [store, settings] of STORES) {
    test(`K12: runs a failed command again, as often as --retries says, ${store}`, async ({
      world,
      kubeWith,
      expect,
    }) => {
      kubeWith(settings);
      // Neither a code that sortie also uses nor outputs that the pod holds may stand in the way.
      const line = 'echo trying; head -c 2000000 /dev/zero >large; exit 124';
      const job = await world.json(['run', '--retries', '1', ...sh(line)]);
      expect(job).toMatchObject({ reason: 'exit', exitCode: 124, attempt: 2 });
      expect(world.output(job.id, 'sortie.log')).toBe('trying\nsortie: attempt 2\ntrying\n');
      expect(world.outputs(job.id)).toEqual(['large']);
    });
  }

  test('does not retry after the time limit', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith();
    const id = await world.submit(['--retries', '3', '--time', '1s', '--', 'sleep', '100']);
    await kube.admin(['wait', '--for', 'condition=Failed', '--timeout=90s', `job/${id}`]);
    expect(await world.json(['wait', id])).toMatchObject({ reason: 'timeout', exitCode: 124, attempt: 1 });
  });
});
