import { existsSync, readdirSync, statSync } from 'node:fs';
import { describe } from 'vitest';
import { killKeeper } from '../support/keeper.ts';
import { POD_GATE } from '../support/kube-site.ts';
import { sh } from '../support/site.ts';
import { test } from '../support/two-clusters.ts';
import { until } from '../support/world.ts';

const random = (path, mebibytes = 2) => `head -c ${mebibytes * 2 ** 20} /dev/urandom >${path}`;
const TRAIN = `${random('step-1.pt')}; ${random('step-2.pt')}; echo 1 >steps; sha256sum step-*.pt >sums`;
const GO_ON = 'sha256sum step-*.pt | cmp - sums && echo more >>steps && cat steps';
const resume = (world, id, ...args) => world.json(['resume', id, ...args]);

describe.concurrent('on Slurm', () => {
  test('a resume waits in the queue with no client, shares old checkpoints, and gc takes both jobs', async ({
    world,
    clusters,
    expect,
  }) => {
    const site = clusters.slurm('alpha');
    const first = await world.submit(['--on', 'alpha', ...sh(`${site.gate()}; ${TRAIN}; exit 1`)]);
    const second = await resume(world, first, '-d', '--after-any', first, ...sh(`${GO_ON}; ${site.gate('end')}`));
    expect(second.nativeId).toBeTruthy();
    site.write('go');
    await world.prints(second.id, '1\nmore\n');
    const links = (name) => statSync(site.path(`root/jobs/${second.id}/work/${name}`)).nlink;
    expect(['step-1.pt', 'step-2.pt', 'steps'].map(links)).toEqual([2, 1, 1]);
    await world.json(['wait', first]);
    expect(world.output(first, 'steps')).toBe('1\n');
    expect((await world.json(['gc', '--dry-run', first])).removed).toHaveLength(1);

    site.write('end');
    await world.json(['wait', second.id]);
    await resume(world, first, '--', 'true');
    for (const id of [first, second.id]) expect((await world.json(['pull', id])).files).toEqual([]);
    expect(await world.json(['gc'])).toMatchObject({ kept: [], removed: [{}, {}, {}] });
  });

  test('a job is resumed twice on another cluster, and its own files stay as they were', async ({
    world,
    clusters,
    expect,
  }) => {
    const [alpha] = [clusters.slurm('alpha'), clusters.slurm('beta')];
    const first = await world.json(['run', '--on', 'alpha', ...sh(TRAIN)]);
    for (const _ of [1, 2]) {
      const { id, state } = await resume(world, first.id, '--on', 'beta', ...sh(GO_ON));
      expect([state, world.output(id, 'sortie.log')]).toEqual(['succeeded', '1\nmore\n']);
      expect(world.outputs(id)).toEqual(['step-1.pt', 'step-2.pt', 'steps', 'sums']);
    }
    expect(alpha.lines(`root/jobs/${first.id}/work/steps`)).toEqual(['1']);
    const mistyped = await world.sortie(['resume', first.id, '--on', 'beta', '--checkpoint', '*.ckpt']);
    expect(mistyped).toMatchObject({ code: 2, stderr: expect.stringContaining('Some that it wrote') });
  });

  test('staging outlasts its keeper, and a cancel ends it and leaves nothing', async ({ world, clusters, expect }) => {
    clusters.slurm('alpha');
    const beta = clusters.slurm('beta');
    const first = await world.json([
      'run',
      '--on',
      'alpha',
      '--outputs',
      'sum',
      ...sh(`${random('big', 300)}; cksum <big >sum`),
    ]);
    const submit = async () => {
      const id = await world.submit(['--on', 'beta', '--from', first.id, ...sh('cksum <"$SORTIE_FROM/big"')]);
      await until('staging to begin', () => existsSync(beta.path(`root/staged/${id}/SORTIE_FROM`)));
      return id;
    };
    const cancelled = await submit();
    expect(await world.json(['cancel', cancelled])).toMatchObject([{ state: 'cancelled', startedAt: null }]);
    await until('its files to go', () => readdirSync(beta.path('root/staged')).length === 0);

    const heir = await submit();
    await killKeeper(world, heir);
    expect(await world.json(['wait', heir])).toMatchObject({ state: 'succeeded' });
    expect(world.output(heir, 'sortie.log')).toBe(world.output(first.id, 'sum'));
  });

  test('a full disk fails the job, and is left as it was', async ({ world, clusters, expect }) => {
    clusters.slurm('alpha');
    const beta = clusters.slurm('beta');
    const disk = beta.dir.replace(/.*\//, '/mnt/');
    await beta.admin(`mkdir ${disk} && mount -t tmpfs -o size=1m,mode=777 tmpfs ${disk}`);
    try {
      const first = await world.json(['run', '--on', 'alpha', ...sh(TRAIN)]);
      clusters.slurm('beta', { root: `${disk}/root` });
      const heir = await world.json(['run', '--on', 'beta', '--from', first.id, '--', 'true']);
      expect(heir).toMatchObject({ state: 'failed', reason: 'setup', detail: expect.stringMatching(/space|full/) });
      await until('its files to go', async () => !(await beta.admin(`ls ${disk}/root/staged`)));
    } finally {
      await beta.admin(`umount -l ${disk} && rmdir ${disk}`);
    }
  });
});

describe.concurrent('on Kubernetes', () => {
  test('a job that is not root resumes on a disk that is made where its first pod runs', async ({
    world,
    clusters,
    expect,
  }) => {
    clusters.slurm('alpha');
    const kube = clusters.kube({ workspace_class: 'zonal', uid: 1234 });
    const first = await world.json(['run', '--on', 'alpha', ...sh(TRAIN)]);
    const second = await resume(world, first.id, '--on', 'kube', '--gpus', '1', ...sh(GO_ON));
    expect(world.output(second.id, 'sortie.log')).toBe('1\nmore\n');
    await kube.cleared(second.id);
    // Its volume has gone, so this machine's copy serves.
    const third = await resume(world, second.id, '--on', 'alpha', ...sh(GO_ON));
    expect(world.output(third.id, 'sortie.log')).toBe('1\nmore\nmore\n');
  });

  for (const [where, settings] of Object.entries({ 'its own volume': {}, 'a workspace': { workspace: 'workspace' } }))
    test(`a job on ${where} is resumed there, and its folder read on Slurm`, async ({ world, clusters, expect }) => {
      clusters.slurm('alpha');
      const kube = clusters.kube(settings);
      const first = await world.submit(['--on', 'kube', ...sh(`${POD_GATE}; ${TRAIN}`)]);
      const second = await resume(world, first, '-d', '--after', first, ...sh(GO_ON));
      const far = await world.submit(['--on', 'alpha', '--from', first, ...sh(`cd "$SORTIE_FROM"; ls`)]);
      await kube.openGate(first);
      for (const id of [second.id, far]) expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
      expect(world.output(second.id, 'sortie.log')).toBe('1\nmore\n');
      expect(world.output(far, 'sortie.log')).toBe('step-1.pt\nstep-2.pt\nsteps\nsums\n');
    });

  test("a sweep with --from mounts the earlier job's volume, on one node", async ({ world, clusters, expect }) => {
    clusters.kube();
    const first = await world.submit(['--on', 'kube', ...sh('echo 1 >steps')]);
    const reading = ['--sweep', 'n=5,6', ...sh('echo {{n}} "$SORTIE_FROM"; cat "$SORTIE_FROM/steps"')];
    const { id } = await world.json(['run', '--on', 'kube', '--from', first, ...reading]);
    expect(world.output(id, '1/sortie.log')).toBe(`6 /.sortie/from/root/jobs/${first}/work\n1\n`);
  });

  test('every rank gets the files, and what each wrote goes on', async ({ world, clusters, expect }) => {
    clusters.slurm('alpha');
    clusters.kube();
    const first = await world.json(['run', '--on', 'alpha', ...sh('echo 1 >steps')]);
    const ranks = await resume(world, first.id, '-d', '--on', 'kube', '--nodes', '2', ...sh('cp steps rank-$RANK'));
    const line = 'cd "$SORTIE_FROM"; cat rank-0 rank-1';
    const last = await world.json(['run', '--on', 'alpha', '--from', ranks.id, ...sh(line)]);
    expect(world.output(last.id, 'sortie.log')).toBe('1\n1\n');
  });

  test('a cluster that has no place for the files refuses the job', async ({ world, clusters, expect }) => {
    clusters.slurm('alpha');
    const first = await world.json(['run', '--on', 'alpha', '--', 'true']);
    const refusal = (...args) => world.sortie(['run', '--on', 'kube', '--from', first.id, ...args, '--', 'true']);
    clusters.kube({ workspace: 'none' });
    expect(await refusal()).toMatchObject({ code: 2, stderr: expect.stringContaining('has no workspace') });
    clusters.kube({ workspace_class: 'block' });
    expect(await refusal('--nodes', '2')).toMatchObject({ code: 2, stderr: expect.stringContaining('ReadWriteMany') });
  });
});
