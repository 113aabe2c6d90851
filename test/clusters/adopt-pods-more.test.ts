import { randomBytes } from 'node:crypto';
import { describe } from 'vitest';
import { killKeeper } from '../support/keeper.ts';
import { POD_GATE, test } from '../support/kube-site.ts';
import { adopted, otherLaptop } from '../support/other-laptop.ts';
import { runaiTarget } from '../support/runai-target.ts';
import { ends, sh } from '../support/site.ts';
import { testbedEnv } from '../support/testbed.ts';

const WORK = sh(`echo one; ${POD_GATE}; echo 7 >result; exit 3`);

/** Other tests submit as the same user, so each of these needs a namespace of its own. */
describe.concurrent('adopt on Kubernetes', () => {
  for (const workspace of ['auto', 'none']) {
    test(`under workspace = ${workspace}, the first to wait gets the files, and the other is told`, async ({
      world,
      kubeWith,
      onTestFinished,
      expect,
    }) => {
      const kube = kubeWith({ workspace });
      await kube.ownNamespace();
      // Too large for Secrets, so a follower would try to send it.
      world.write({ data: randomBytes(3 * 1024 ** 2) });
      const id = await world.submit(WORK);
      await world.prints(id, 'one');
      if (workspace === 'none') await killKeeper(world, id);
      const other = otherLaptop(world, onTestFinished);
      expect((await other.json(['adopt', 'kube'])).jobs).toMatchObject([{ id, state: 'running' }]);
      expect(await adopted(other, 'kube')).toEqual([]);
      const waiting = other.sortie(['wait', id]);
      await kube.openGate(id);
      expect(await waiting).toMatchObject({ code: 3 });
      expect(other.output(id, 'sortie.log') + other.output(id, 'result')).toBe('one\n7\n');
      await kube.cleared(id);

      const detail = expect.stringMatching(/sortie on \S+ has removed it from kube/);
      expect(await ends(world, id)).toMatchObject({ state: 'failed', reason: 'exit', detail });
      expect(await world.sortie(['wait', id])).toMatchObject({ code: 125, stderr: detail });
      // The note is all that is left, and gc takes that in time.
      await kube.admin(['label', 'secret', `${id}-record`, 'sortie/ended=20200101', '--overwrite']);
      await other.json(['gc']);
      expect(await kube.admin(['get', 'secrets', '-o', 'name'])).toBe('');
    });
  }

  test('finds a job whose Job is gone, a sweep and a queued job, for their owner only', async ({
    world,
    kubeWith,
    onTestFinished,
    expect,
  }) => {
    const kube = kubeWith({});
    await kube.ownNamespace();
    const swept = await world.submit(sh('echo 7 >result; exit 3'));
    await kube.podEnds(swept);
    await kube.admin(['delete', 'job', swept, '--cascade=foreground']);
    const sweep = await world.submit(['--sweep', 'x=1,2', ...sh('echo {{x}} >point')]);
    const queued = await world.submit(['--cpus', '999', '--', 'true']);

    const stranger = otherLaptop(world, onTestFinished);
    const { namespace } = JSON.parse(await kube.admin(['get', 'sa', 'default', '-o', 'json'])).metadata;
    stranger.use('kube', { type: 'kubernetes', kubeconfig: testbedEnv.TESTBED_ADMIN_KUBECONFIG, namespace });
    expect(await stranger.json(['adopt', 'kube'])).toMatchObject({ jobs: [], skipped: [], failed: [] });

    const other = otherLaptop(world, onTestFinished);
    expect(await adopted(other, 'kube')).toEqual([swept, sweep, queued]);
    await other.sortie(['cancel', queued]);
    expect(await ends(world, queued)).toMatchObject({ state: 'cancelled' });
    expect(await other.json(['wait', swept])).toMatchObject({ exitCode: 3 });
    expect(await other.json(['wait', sweep])).toMatchObject({ exitCode: 0 });
    expect(other.output(swept, 'result') + other.output(sweep, '1/point')).toBe('7\n2\n');
  });

  test('finds on a named workspace the jobs that the first machine has downloaded', async ({
    world,
    kubeWith,
    onTestFinished,
    expect,
  }) => {
    const kube = kubeWith({});
    await kube.ownNamespace();
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    kube.configure({ workspace: await kube.create('v1', 'PersistentVolumeClaim', { spec }) });
    const { id } = await world.json(['run', ...sh('echo 7 >result; exit 3')]);
    const { id: sweep } = await world.json(['run', '--sweep', 'x=1,2', ...sh('echo {{x}} >point')]);
    await Promise.all([kube.cleared(id), kube.cleared(sweep)]);
    const other = otherLaptop(world, onTestFinished);
    expect((await other.json(['adopt', 'kube'])).jobs).toMatchObject([
      { id, state: 'failed', exitCode: 3 },
      { id: sweep, state: 'succeeded', taskCount: 2 },
    ]);
    expect((await other.json(['gc'])).removed).toEqual([]);
    for (const each of [id, sweep]) await other.json(['wait', each]);
    expect(other.output(id, 'result') + other.output(sweep, '1/point')).toBe('7\n2\n');
    expect((await other.json(['gc'])).removed).toHaveLength(2);
  });
});

describe('adopt on Run:ai', () => {
  // All tests share the project, so the other machine only looks, and takes no job of theirs.
  for (const way of ['api', 'v2']) {
    const target = runaiTarget(way);
    test(`${way}: finds a job that runs`, async ({ world, onTestFinished, expect }) => {
      const cluster = target.cluster(world);
      world.use('lab', cluster);
      const id = await world.submit(['--', 'sleep', '600']);
      await world.reaches(id, 'running');
      const other = otherLaptop(world, onTestFinished);
      const look = () => other.json(['adopt', 'lab', '--dry-run']);
      expect((await look()).jobs).toContainEqual(expect.objectContaining({ id, state: 'running' }));
      if (way === 'api') return;
      other.use('lab', { ...cluster, route: 'api' });
      expect((await look()).skipped).toContainEqual({ id, cluster: 'lab', why: expect.stringContaining('Install') });
    });
  }

  const alone = runaiTarget('v2-alone');
  test('says that runai alone finds no job', async ({ world, expect }) => {
    world.use('lab', alone.cluster(world));
    expect(await world.sortie(['adopt', 'lab'])).toMatchObject({ code: 2, stderr: expect.stringContaining('adopt') });
  });
});
