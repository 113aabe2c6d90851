import { MEETING } from '../contract/jobs.ts';
import { unique } from '../support/kube-admin.ts';
import { test as onKube, POD_GATE } from '../support/kube-site.ts';
import { ends, HELD, test as onSlurm, sh } from '../support/site.ts';
import { until } from '../support/world.ts';

onSlurm.concurrent('on Slurm, jobs that share a native name are told apart', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  const name = unique('my job');
  const submit = (...more) => world.json(['run', '-d', '--native-name', name, ...more, ...sh('echo $SLURM_JOB_NAME')]);
  const [first, second] = [await submit(HELD, '--sbatch=--comment=mine'), await submit(HELD)];
  expect(await site.admin(`squeue -h -j ${first.nativeId} -o '%j|%k'`)).toBe(`${name}|sortie:${first.id} mine`);
  expect((await world.json(['why', second.id])).cause).toMatch(/held/i);
  await world.json(['cancel', first.id]);
  expect(await ends(world, first.id)).toMatchObject({ state: 'cancelled' });
  await site.admin(`scontrol release ${second.nativeId}`);
  expect(await world.json(['wait', second.id])).toMatchObject({ state: 'succeeded', nativeId: second.nativeId });
  expect(world.output(second.id, 'sortie.log')).toBe(`${name}\n`);
});

onSlurm.concurrent(
  'on Slurm, a lost reply and a forgotten job are found by folder',
  async ({ world, siteOn, expect }) => {
    const site = siteOn('alpha');
    site.shim('sbatch', 'echo >>$here/calls; $real "$@" >$here/id; echo "Socket timed out" >&2; exit 1');
    const job = await world.json(['run', '-d', '--native-name', 'Shared-Name', HELD, '--', 'true']);
    expect([job.nativeId, site.lines('calls').length]).toEqual([site.lines('id')[0], 1]);
    await site.admin(`scancel ${job.nativeId}`);
    await until('accounting', async () => /CANCELLED/.test(await site.admin(`sacct -Xn -j ${job.nativeId} -o State`)));
    site.shim('squeue', 'exit 0');
    expect(await ends(world, job.id)).toMatchObject({ state: 'cancelled' });
  },
);

onKube.concurrent(
  'on Kubernetes, a name in use is refused, and its next holder is left alone',
  async ({ world, kubeWith, expect }) => {
    const kube = kubeWith();
    const name = unique('named');
    const run = ['--native-name', name, ...sh(`${POD_GATE}; echo done`)];
    const first = await world.json(['run', '-d', ...run]);
    expect(first.nativeId).toBe(name);
    expect(await world.sortie(['run', ...run])).toMatchObject({
      code: 125,
      stderr: expect.stringContaining(`already has a job named ${name}`),
    });
    expect(await world.json(['ls'])).toHaveLength(1);
    await kube.admin(['delete', 'job', name]);
    const second = await world.submit(run);
    await world.json(['cancel', first.id]);
    await ends(world, first.id);
    await world.json(['gc', '--force', first.id]);
    await kube.openGate(second);
    expect(await world.json(['wait', second])).toMatchObject({ state: 'succeeded', nativeId: name });
    await kube.cleared(second);
  },
);

onKube.concurrent('on Kubernetes, the ranks of a named job find the first', async ({ world, kubeWith, expect }) => {
  kubeWith();
  const line = `${MEETING} meet hello`;
  const run = await world.sortie(['run', '--nodes', '2', '-t', '1m', '--native-name', unique('pair'), ...sh(line)]);
  expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining('0: hello') });
});
