import { describe } from 'vitest';
import { POD_GATE, submitAndGo, test } from '../support/kube-site.ts';
import { ends, sh } from '../support/site.ts';
import { until } from '../support/world.ts';

/** Lets a job end with no client, and then deletes its pods, as a cluster's own sweep does. */
async function sweep(kube, id) {
  await until('the Job to end', async () =>
    (await kube.objects(id, 'jobs'))[0].status.conditions?.some(({ type }) => /^(Complete|Failed)$/.test(type)),
  );
  await kube.admin(['delete', 'pods', '-l', `sortie/id=${id}`]);
}

async function sweptAway(world, kube, args) {
  const id = await world.submit(args);
  await sweep(kube, id);
  return id;
}

describe.concurrent('K13: pods that went before sortie saw them end', () => {
  test.for([0, 3])(
    'the workspace still tells exit %i, the log and the outputs',
    async (code, { world, kubeWith, expect }) => {
      const id = await sweptAway(
        world,
        kubeWith({ workspace: 'workspace' }),
        sh(`echo hi; echo x > res.txt; exit ${code}`),
      );
      expect((await world.json(['gc', id])).removed).toEqual([]);
      expect((await world.json(['wait', id])).exitCode).toBe(code);
      expect([world.output(id, 'sortie.log'), world.output(id, 'res.txt')]).toEqual(['hi\n', 'x\n']);
    },
  );

  test('several nodes that hit the time limit have not succeeded', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ workspace: 'workspace' });
    // Each rank rings its runner's alarm itself, as a short limit could pass before both have started.
    const line = 'echo x > o$NODE_RANK; until [ -e o0 ] && [ -e o1 ]; do sleep 0.2; done; kill -ALRM $PPID; sleep 100';
    const id = await sweptAway(world, kube, ['--nodes', '2', '-t', '10m', ...sh(line)]);
    await kube.admin(['delete', 'job', id]);
    expect(await world.json(['wait', id])).toMatchObject({ reason: 'timeout', exitCode: 124 });
    expect(world.output(id, 'o0')).toBe('x\n');
  });

  test('without a workspace, the loss is told', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ workspace: 'none', hold: '0s' });
    const id = await submitAndGo(world, sh(`${POD_GATE}; echo x > res.txt`));
    await kube.openGate(id);
    await sweep(kube, id);
    expect((await world.sortie(['wait', id])).code).toBe(125);
    expect(await world.json(['status', id])).toMatchObject({
      collected: false,
      lostResults: expect.stringContaining('pod'),
    });
  });
});

describe.concurrent('a pod that holds outputs', () => {
  const LARGE = 'head -c 2000000 /dev/zero > model.pt';

  test('leaves its Job nothing to run the command again from', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ workspace: 'none' });
    const id = await world.submit(sh(LARGE));
    expect((await ends(world, id)).state).toBe('succeeded');
    await until('its Secrets to go', async () => !(await kube.objects(id, 'secrets')).length);
    await world.json(['wait', id]);
    expect(world.output(id, 'model.pt')).toHaveLength(2_000_000);
  });

  test('goes on holding while a client waits for the other ranks', async ({ world, kubeWith, expect }) => {
    kubeWith({ workspace: 'none', hold: '15s' });
    const job = await world.json([
      'run',
      '--nodes',
      '2',
      ...sh(`if [ $NODE_RANK = 0 ]; then sleep 3; ${LARGE}; else sleep 25; fi`),
    ]);
    expect(world.output(job.id, 'model.pt')).toHaveLength(2_000_000);
  });
});

describe.concurrent('secrets', () => {
  test("another's Secret is used as it is, and never replaced", async ({ world, kubeWith, expect }) => {
    const name = await kubeWith().create('v1', 'Secret', { stringData: { id: 'mine', root: 'also mine' } });
    const refused = await world.sortie(['secret', 'sync', name, 'TOKEN'], { env: { TOKEN: 'x' } });
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('did not make')]);
    expect((await world.sortie(['run', '--secrets-from', name, ...sh('echo "$id, $root"')])).stdout).toBe(
      'mine, also mine\n',
    );
  });

  test('a token given in place of its name is not printed', async ({ world, expect }) => {
    const token = 'hf_AbCdEfGh0123456789xyz';
    const { code, stderr } = await world.sortie(['run', '--secret', token, '--', 'true']);
    expect(code).toBe(2);
    expect(stderr).not.toContain(token);
  });
});
