import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { MEETING } from '../contract/jobs.ts';
import { kubectl, unique } from '../support/kube-admin.ts';
import { POD_GATE, test } from '../support/kube-site.ts';
import { commandLinesWith } from '../support/processes.ts';
import { becomes, prints, sh } from '../support/site.ts';
import { until } from '../support/world.ts';

const TWO = ['--nodes', '2'];
const CLASSES = Object.entries({
  'a class that nodes can share': {},
  'a ReadWriteOnce class': { workspace_class: 'block' },
});

/** Waits, without sortie, until the Job is over, and then deletes its pods, as an autoscaler does with their nodes. */
async function endsUnseen(kube, id) {
  await until('the Job to end', async () =>
    (await kube.objects(id, 'jobs'))[0].status.conditions?.some(({ type }) => /^(Complete|Failed)$/.test(type)),
  );
  await kube.admin(['delete', 'pods', '-l', `sortie/id=${id}`, '--wait=false', '--force']);
}

/** Runs `work` with a namespace that `ada` may edit, and that has these limits. */
async function inNamespace(objects, work) {
  const name = unique('lab');
  const subjects = [{ kind: 'User', name: 'ada' }];
  const roleRef = { kind: 'ClusterRole', name: 'edit', apiGroup: 'rbac.authorization.k8s.io' };
  const items = [{ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'RoleBinding', subjects, roleRef }, ...objects];
  const create = (item) =>
    kubectl(
      ['create', '-n', name, '-f', '-'],
      JSON.stringify({ apiVersion: 'v1', metadata: { name: 'own' }, ...item }),
    );
  await kubectl(['create', 'namespace', name]);
  try {
    for (const item of items) await create(item);
    await until('its quota to be counted', async () => {
      const { items } = JSON.parse(await kubectl(['get', '-n', name, 'quota,serviceaccounts', '-o', 'json']));
      return (
        items.some(({ kind }) => kind === 'ServiceAccount') && items.every((item) => !item.spec || item.status.used)
      );
    });
    await work(name, create);
  } finally {
    await kubectl(['delete', 'namespace', name, '--wait=false']);
  }
}

describe.concurrent('with nothing set but the image, and no client', () => {
  test('200 MB and a log of 24 MB outlast the pod and the Job', { timeout: 300_000 }, async ({
    world,
    kubeWith,
    expect,
  }) => {
    const kube = kubeWith();
    const line = `head -c 200000000 /dev/urandom >model.pt; echo token >small; sha256sum model.pt
      yes $(printf %0999d 0) | head -n 24000; echo last`;
    const id = await world.submit(['--gpus', '1', ...sh(line)]);
    expect(commandLinesWith(`keeper.cjs\0${world.home}`)).toEqual([]);
    await kube.podEnds(id);
    expect(await kube.admin(['logs', `job/${id}`])).not.toMatch(/token|dG9rZW4/);
    await kube.admin(['delete', 'job', id]);

    expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded', exitCode: 0, collected: true });
    const log = world.output(id, 'sortie.log');
    const digest = createHash('sha256').update(readFileSync(join(world.project, 'sortie-runs', id, 'model.pt')));
    expect([log.slice(0, 64), log.split('\n').length, log.slice(-5)]).toEqual([digest.digest('hex'), 24_003, 'last\n']);
    expect(world.output(id, 'small')).toBe('token\n');
    await kube.cleared(id);
  });

  for (const [kind, settings] of CLASSES) {
    test(`both ranks of a failed job come home, on ${kind}`, async ({ world, kubeWith, expect }) => {
      const kube = kubeWith(settings);
      const line = `echo rank $NODE_RANK; echo $NODE_RANK >ckpt; meet here; [ $NODE_RANK = 0 ] || exit 7; sleep 300`;
      // Its pods come only once the client has gone.
      const queue = await kube.stoppedQueue();
      const id = await world.submit([...TWO, '--queue', queue.name, ...sh(MEETING + line)]);
      await queue.open();
      await endsUnseen(kube, id);
      const modes = (await kube.objects(id, 'pvc')).map(({ spec }) => spec.accessModes[0]);
      expect(modes).toEqual(settings.workspace_class ? ['ReadWriteOnce', 'ReadWriteOnce'] : ['ReadWriteMany']);

      expect(await world.json(['wait', id])).toMatchObject({ exitCode: 7, collected: true });
      expect([world.output(id, 'ckpt'), world.output(id, 'rank-1/ckpt')]).toEqual(['0\n', '1\n']);
      expect(world.output(id, 'sortie.log').split('\n')).toEqual(expect.arrayContaining(['0: rank 0', '1: rank 1']));
      await kube.cleared(id);
    });

    test(`every task of a sweep comes home, on ${kind}`, async ({ world, kubeWith, expect }) => {
      const kube = kubeWith(settings);
      const id = await world.submit(['--sweep', 'n=0..2', ...sh('echo {{n}} | tee ckpt; [ {{n}} != 1 ]')]);
      const [{ spec }] = await kube.objects(id, 'jobs');
      expect(Boolean(spec.template.spec.affinity?.podAffinity)).toBe(Boolean(settings.workspace_class));
      await endsUnseen(kube, id);

      const { tasks, collected } = await world.json(['wait', id]);
      expect([tasks.map(({ exitCode }) => exitCode), collected]).toEqual([[0, 1, 0], true]);
      for (const n of [0, 1, 2])
        expect([world.output(id, `${n}/ckpt`), world.output(id, `${n}/sortie.log`)]).toEqual([`${n}\n`, `${n}\n`]);
      await kube.cleared(id);
    });
  }

  test('a job that ran and was evicted unseen keeps its files through a cancel', async ({
    world,
    kubeWith,
    expect,
  }) => {
    const kube = kubeWith();
    const queue = await kube.stoppedQueue();
    const id = await world.submit(['--queue', queue.name, ...sh('echo saved | tee ckpt; sleep 300')]);
    await queue.open();
    await until('its log', async () => (await kube.admin(['logs', `job/${id}`]).catch(() => '')).includes('saved'));
    await queue.drain();
    await until('its pod to go', async () => !(await kube.objects(id, 'pods')).length);
    await world.json(['cancel', id]);
    expect((await world.json(['gc'])).removed).toEqual([]);
    await world.json(['wait', id]);
    expect(world.output(id, 'ckpt')).toBe('saved\n');
  });
});

describe.concurrent('a volume of its own', () => {
  test('stays while a file outside --outputs is not home', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ workspace_class: 'zonal' });
    const { id } = await world.json(['run', '--outputs', 'modle.pt', ...sh('echo weights >model.pt')]);
    await kube.podEnds(id);
    expect(await world.json(['gc'])).toMatchObject({ removed: [], kept: [{ id }] });
    await world.json(['pull', id, 'model.pt']);
    expect(world.output(id, 'model.pt')).toBe('weights\n');
    expect(await world.json(['gc'])).toMatchObject({ removed: [{ id }] });
    await kube.cleared(id);
  });

  test.for([
    ['a job', []],
    ['a sweep', ['--sweep', 'n=1']],
  ])('stays for what %s wrote outside its folder', async ([, flags], { world, kubeWith, expect }) => {
    const kube = kubeWith();
    const { id } = await world.json(['run', ...flags, ...sh('mkdir ../../ckpt; echo x >../../ckpt/m.pt')]);
    expect(await kube.objects(id, 'pvc')).toHaveLength(1);
    await world.json(['pull', id, '--all']);
    expect(world.output(id, 'sortie-volume/root/jobs/ckpt/m.pt')).toBe('x\n');
    await kube.cleared(id);
  });

  test('that cannot be made says why', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ workspace_class: 'absent' });
    const id = await world.submit(['--', 'true']);
    const job = await becomes(world, id, ({ detail }) => detail?.includes('workspace_class'));
    expect(job.detail).toContain('"absent" not found');
    await world.json(['cancel', id]);
    await kube.cleared(id);
  });

  test.for([
    ['the image', { image: 'testbed.local/nonroot:1' }],
    ['restricted', { namespace: 'restricted' }],
    ['uid, beside a claim that must keep its owner', { uid: 4321, volumes: { '/data': 'datasets' } }],
  ])("is root's at first, and is written by the user of %s", async ([, settings], { world, kubeWith, expect }) => {
    const kube = kubeWith({ workspace_class: 'block', ...settings });
    const job = await world.json(['run', '--keep', ...sh('id -u >result')]);
    expect(world.output(job.id, 'result')).toMatch(/^[1-9]\d+\n$/);
    const [pod] = await kube.objects(job.id, 'pods');
    expect('fsGroup' in pod.spec.securityContext).toBe(!settings.volumes);
  });

  test('says that it is full, and gives what fitted', async ({ world, kubeWith, expect }) => {
    kubeWith({ workspace_class: 'block', workspace_size: '4M' });
    const job = await world.json(['run', ...sh('echo early >ckpt; head -c 9000000 /dev/zero >large')]);
    expect(job).toMatchObject({ state: 'failed', detail: expect.stringContaining('larger workspace_size') });
    expect(world.output(job.id, 'ckpt')).toBe('early\n');
    expect(statSync(join(job.outputDir, 'large')).size).toBeGreaterThan(3_000_000);
  });

  test('that someone deletes is a loss, and no success', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith();
    const id = await world.submit(sh('echo x >result'));
    await kube.podEnds(id);
    await kube.admin(['delete', 'pvc', '-l', `sortie/id=${id}`, '--wait=false']);
    expect((await world.sortie(['wait', id])).code).toBe(125);
    expect(await world.json(['status', id])).toMatchObject({
      collected: false,
      lostResults: expect.stringContaining(`${id}-files is gone`),
    });
  });

  test('is there for --from, and for the next attempt', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith();
    const first = await world.submit(['--retries', '1', ...sh('echo $SORTIE_ATTEMPT >>ckpt; [ $SORTIE_ATTEMPT = 2 ]')]);
    const second = await world.submit(['--from', first, ...sh('cat "$SORTIE_FROM/ckpt"')]);
    await world.json(['wait', first]);
    expect((await world.sortie(['wait', second])).code).toBe(0);
    expect(world.output(second, 'sortie.log')).toBe('1\n2\n');
    await world.json(['gc']);
    await kube.cleared(first);
  });

  test("of each rank's earlier pod comes home too", async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ workspace_class: 'block' });
    const queue = await kube.stoppedQueue();
    await queue.open();
    const line = `hostname >ckpt; echo up; ${POD_GATE}`;
    const run = world.start(['run', '--json', ...TWO, '--queue', queue.name, ...sh(line)]);
    for (const rank of [0, 1]) await prints(run, `${rank}: up`, 'stderr');
    await queue.drain();
    const { id } = await world.reaches('project', 'queued');
    await until('its pods to go', async () => !(await kube.objects(id, 'pods')).length);
    await queue.open();
    await until('the second attempt', () => run.stderr.match(/^\d: up$/gm).length === 4);
    for (const rank of ['0', '1']) await world.sortie(['exec', id, '--rank', rank, '--', 'touch', '/dev/shm/gate']);
    expect(JSON.parse((await run.done).stdout), run.stderr).toMatchObject({ state: 'succeeded', attempt: 2 });
    expect(world.outputs(id)).toEqual(['attempt-1/ckpt', 'ckpt', 'rank-1/attempt-1/ckpt', 'rank-1/ckpt']);
    await kube.cleared(id);
  });

  test('fits a storage quota, and is refused once that is used up', async ({ world, kubeWith, expect }) => {
    const quota = { kind: 'ResourceQuota', spec: { hard: { 'requests.storage': '8Gi', persistentvolumeclaims: 1 } } };
    await inNamespace([quota], async (namespace) => {
      const kube = kubeWith({ namespace });
      const id = await world.submit(['--sweep', 'n=1,2', ...sh('echo {{n}} >result')]);
      expect(await kube.objects(id, 'pvc')).toMatchObject([{ spec: { resources: { requests: { storage: '2Gi' } } } }]);
      const refused = await world.sortie(['run', '-d', '--', 'true']);
      expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('exceeded quota') });
      expect((await world.json(['wait', id])).collected).toBe(true);
    });
  });

  test('that no pod may read makes one job stale, and gc --force frees it', async ({ world, kubeWith, expect }) => {
    await inNamespace([], async (namespace, create) => {
      const kube = kubeWith({ namespace });
      const [gone, live] = [await world.submit(sh('echo x >result')), await world.submit(sh(POD_GATE))];
      await kube.podEnds(gone);
      await until('a pod', async () => (await kube.objects(live, 'pods'))[0]?.status.phase === 'Running');
      await create({ kind: 'ResourceQuota', spec: { hard: { 'count/jobs.batch': 1 } } });
      await kube.admin(['delete', 'job', gone]);
      await kube.admin(['wait', '--for', 'jsonpath={.status.used.count/jobs\\.batch}=1', 'quota/own']);
      await until('its pod to go', async () => !(await kube.objects(gone, 'pods')).length);
      expect(await world.json(['ls'])).toMatchObject([
        { id: gone, stale: true, staleBecause: expect.stringContaining('exceeded quota') },
        { id: live, stale: false, state: 'running' },
      ]);
      expect(await world.json(['gc', '--force', gone])).toMatchObject({ removed: [{ id: gone }], failed: [] });
      await kube.cleared(gone);
      await world.json(['cancel', live]);
    });
  });
});

describe.concurrent('a namespace with no storage', () => {
  test('refuses -d before anything is made, and says so to an attached job', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ namespace: 'diskless' });
    const refused = await world.sortie(['run', '-d', '--', 'true']);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('workspace = "none"') });
    expect([await world.json(['ls']), await kube.admin(['get', 'jobs', '-l', `site=${kube.labels.site}`])]).toEqual([
      [],
      '',
    ]);

    const run = await world.sortie(['run', '--json', '--outputs', 'modle.pt', ...sh('echo weights >model.pt')]);
    expect(run).toMatchObject({ code: 0, stderr: expect.stringContaining("can keep the job's files") });
    expect(world.output(JSON.parse(run.stdout).id, 'model.pt')).toBe('weights\n');
  });

  test('takes -d under workspace = "none", and puts no output in the log', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ namespace: 'diskless', workspace: 'none' });
    const id = await world.submit(['--keep', ...sh('echo token >small')]);
    // The pod holds its files until the background process has them.
    await kube.podEnds(id);
    expect(world.output(id, 'small')).toBe('token\n');
    expect(await kube.admin(['logs', `job/${id}`])).not.toMatch(/token|dG9rZW4| outputs /);
  });
});
