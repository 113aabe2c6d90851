import { chownSync, existsSync, readFileSync, statSync } from 'node:fs';
import { describe } from 'vitest';
import { killKeeper } from '../support/keeper.ts';
import { POD_GATE } from '../support/kube-site.ts';
import { HOLD, placeOf } from '../support/machines.ts';
import { adopted, otherLaptop } from '../support/other-laptop.ts';
import { COUNT, COUNTED, test as raceTest } from '../support/race-track.ts';
import { becomes, ends, HELD, sh, test } from '../support/site.ts';
import { sharedFolder, sshCluster } from '../support/ssh-target.ts';
import { slurmCluster } from '../support/testbed.ts';

describe.concurrent('adopt on Slurm', () => {
  test('takes a script, an array and a job on two nodes, under another name for the cluster', async ({
    world,
    siteOn,
    onTestFinished,
    expect,
  }) => {
    const site = siteOn('alpha');
    world.write({
      'one.sh': '#!/bin/sh\n#SBATCH --job-name=mine\n#SBATCH --hold\necho 7 >result\n',
      'many.sh': '#!/bin/sh\n#SBATCH --array=3,5\necho $SLURM_ARRAY_TASK_ID >out-$SLURM_ARRAY_TASK_ID\n',
    });
    const script = await world.json(['run', '-d', '--script', 'one.sh']);
    const array = await world.submit(['--script', 'many.sh']);
    const spread = await world.submit(['--nodes', '2', ...sh('echo $NODE_RANK >rank-$NODE_RANK')]);
    const other = otherLaptop(world, onTestFinished);
    other.use('lab', slurmCluster('alpha', { root: `${site.dir}/root` }));
    const { jobs } = await other.json(['adopt']);
    expect(jobs.map(({ id }) => id)).toEqual([script.id, array, spread]);
    expect(jobs[0]).toMatchObject({ cluster: 'lab', state: 'queued', nativeId: script.nativeId });

    await site.admin(`scontrol release ${script.nativeId}`);
    for (const { id } of jobs) expect(await other.json(['wait', id])).toMatchObject({ state: 'succeeded' });
    expect(other.outputs(script.id)).toContain('result');
    expect(other.output(array, 'out-5')).toBe('5\n');
    expect(other.outputs(spread)).toEqual(['rank-0', 'rank-1']);
    expect((await other.json(['gc'])).removed).toHaveLength(3);
  });

  test('a cancel reads as cancelled on both machines, also once Slurm has forgotten the job', async ({
    world,
    siteOn,
    onTestFinished,
    expect,
  }) => {
    const site = siteOn('beta');
    const ids = [
      await world.submit([HELD, '--', 'true']),
      await world.submit([HELD, '--sweep', 'x=1,2', '--', 'echo', '{{x}}']),
    ];
    const other = otherLaptop(world, onTestFinished);
    await adopted(other);
    await other.sortie(['cancel', ...ids]);
    await site.forgotten(ids[0], `${ids[1]}.0-1`);
    for (const id of ids) expect(await ends(world, id)).toMatchObject({ state: 'cancelled' });
    const third = otherLaptop(world, onTestFinished);
    await adopted(third);
    for (const id of ids) expect(await ends(third, id)).toMatchObject({ state: 'cancelled' });
  });

  test('leaves alone a job that is being submitted', async ({ world, siteOn, onTestFinished, expect }) => {
    const site = siteOn('alpha');
    const other = otherLaptop(world, onTestFinished);
    site.shim('sbatch', `touch $here/called; ${site.gate()}; exec $real "$@"`);
    const running = world.start(['run', '--', 'echo', 'once']);
    await site.appears('called');
    expect(await other.json(['adopt'])).toMatchObject({ jobs: [], skipped: [{ why: /being submitted/ }] });
    expect(await other.json(['ls'])).toEqual([]);
    site.write('go');
    expect(await running.done).toMatchObject({ code: 0, stdout: 'once\n' });
    expect(await adopted(other)).toHaveLength(1);
  });

  test('sends the rest of a sweep whose first machine is off', async ({ world, siteOn, onTestFinished, expect }) => {
    const site = siteOn('alpha');
    const other = otherLaptop(world, onTestFinished);
    const full = `echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2; exit 1`;
    site.shim('sbatch', `case "$* " in *.0-1\\ *) exec $real "$@" ;; esac; ${full}`);
    const id = await world.submit(['--sweep', 'n=0..3', ...sh(`echo {{n}} >>${site.dir}/runs`)]);
    await killKeeper(world, id);
    expect(await adopted(other)).toEqual([id]);
    expect(await other.json(['wait', id])).toMatchObject({ state: 'succeeded' });
    expect(await ends(world, id)).toMatchObject({ state: 'succeeded' });
    expect(site.lines('runs').sort()).toEqual(['0', '1', '2', '3']);
  });

  test("passes over others' files in a shared root, and a live job of another scheduler", async ({
    world,
    siteOn,
    onTestFinished,
    expect,
  }) => {
    const site = siteOn('alpha', { root_access: 'group' });
    const { id } = await world.json(['run', '--', 'true']);
    const record = JSON.parse(readFileSync(site.path(`root/jobs/${id}/job-record.json`), 'utf8'));
    const { uid, gid } = statSync(site.path('root'));
    const plant = (name, owners, more = {}) => {
      const folder = `root/jobs/${name}`;
      site.write(`${folder}/job-record.json`, JSON.stringify({ ...record, id: name, ...more }));
      site.write(`${folder}/started`, '1 1700000000\n');
      site.write(`root/claims/${name}`, '999999\n');
      chownSync(site.path(folder), owners[0], gid);
      chownSync(site.path(`${folder}/job-record.json`), owners[1], gid);
    };
    plant('their-folder', [uid + 1, uid + 1]);
    plant('their-record', [uid, uid + 1]);
    plant('elsewhere', [uid, uid], { cluster: { type: 'slurm', name: 'gamma' } });
    expect(await otherLaptop(world, onTestFinished).json(['adopt'])).toMatchObject({
      jobs: [{ id }],
      skipped: [{ id: 'elsewhere', why: expect.stringContaining('submitted to gamma') }],
      withoutRecord: 0,
    });
  });

  test('asks the Slurm cluster that sbatch named', async ({ world, siteOn, onTestFinished, expect }) => {
    const site = siteOn('alpha');
    site.shim('sbatch', 'echo "$($real "$@");far"');
    // Only a query for that cluster shows any job.
    for (const command of ['squeue', 'sacct', 'scancel'])
      site.shim(command, 'case $1 in --clusters=far) shift; exec $real "$@" ;; esac');
    const ids = [
      await world.submit([HELD, '--', 'true']),
      await world.submit([HELD, '--sweep', 'x=1,2', ...sh(': {{x}}')]),
    ];
    const other = otherLaptop(world, onTestFinished);
    expect((await other.json(['adopt'])).jobs).toMatchObject(ids.map((id) => ({ id, state: 'queued' })));
    await other.sortie(['cancel', ...ids]);
  });

  test('searches the other clusters if one is out of reach', async ({ world, siteOn, onTestFinished, expect }) => {
    const site = siteOn('alpha');
    const id = await world.submit([HELD, '--', 'true']);
    const other = otherLaptop(world, onTestFinished);
    const alpha = slurmCluster('alpha', { root: `${site.dir}/root` });
    other.configure({ clusters: { broken: { ...alpha, root: '$NO_SUCH_VARIABLE/root' }, twin: alpha, alpha } });
    const { code, stdout } = await other.sortie(['adopt', '--json']);
    expect({ code, ...JSON.parse(stdout) }).toMatchObject({
      code: 125,
      jobs: [{ id, cluster: 'alpha' }],
      failed: [{ cluster: 'broken' }],
    });
    await other.sortie(['cancel', id]);
  });
});

test.concurrent('adopt finds each job on its own one of several ssh machines that share a root', async ({
  world,
  onTestFinished,
  expect,
}) => {
  const root = `${sharedFolder().path}/root`;
  world.use('lab', sshCluster('box2', { root }));
  const endless = await world.submit(HOLD);
  const { id } = await world.json(['run', ...sh('echo 7 >result')]);
  await placeOf(world, endless);
  const other = otherLaptop(world, onTestFinished);
  other.use('lab', sshCluster(['box1', 'box2'], { root }));
  expect((await other.json(['adopt', 'lab'])).jobs).toMatchObject([
    { id: endless, state: 'running' },
    { id, state: 'succeeded' },
  ]);
  expect((await other.sortie(['exec', endless, '--', 'uname', '-n'])).stdout).toBe('box2\n');
  await other.sortie(['cancel', endless]);
  expect(await ends(world, endless)).toMatchObject({ state: 'cancelled' });
  await other.json(['wait', id]);
  expect(other.output(id, 'result')).toBe('7\n');
  expect((await other.json(['gc', id])).removed).toHaveLength(1);
});

describe.concurrent('adopt of a race', () => {
  const statesOf = ({ entrants }) => Object.fromEntries(entrants.map(({ name, state }) => [name, state]));

  /** Races two held entrants, and switches the first machine off. */
  async function abandoned({ world, track }, command = COUNTED) {
    const job = await track.queued(await world.submit(['--on', 'alpha,beta', HELD, ...command]), 2);
    await track.killKeepers();
    const [home, guest] = job.entrants[0].home ? ['alpha', 'beta'] : ['beta', 'alpha'];
    const folder = `root/jobs/${job.id}-e${guest === 'alpha' ? 1 : 2}`;
    return { job, home, guest, folder };
  }

  raceTest('finds the home as it wins, and withdraws the rest', async ({ world, track, onTestFinished, expect }) => {
    const { job, home, guest } = await abandoned({ world, track }, sh(`${COUNT}; echo 7 >result; exit 3`));
    const other = otherLaptop(world, onTestFinished);
    expect(await adopted(other, guest)).toEqual([job.id]);
    expect(await adopted(other, home)).toEqual([job.id]);
    expect(statesOf(await other.json(['status', job.id]))).toEqual({ alpha: 'queued', beta: 'queued' });
    await track.release(job, home);
    expect(await other.json(['wait', job.id])).toMatchObject({ id: job.id, cluster: home, exitCode: 3 });
    expect(other.output(job.id, 'result')).toBe('7\n');
    await track.cleared(job.id);
    expect(await world.json(['wait', job.id])).toMatchObject({ cluster: home, exitCode: 3 });
    expect(track.runs()).toEqual([`${job.id} ${home}`]);
  });

  raceTest('opens no gate, and its cancel ends the race on both', async ({ world, track, onTestFinished, expect }) => {
    const { job, guest, folder } = await abandoned({ world, track });
    const other = otherLaptop(world, onTestFinished);
    await adopted(other, 'alpha', 'beta');
    await track.release(job, guest);
    await becomes(other, job.id, (seen) => statesOf(seen)[guest] === 'waiting');
    expect(existsSync(track[guest].path(`${folder}/gate`))).toBe(false);
    expect(await other.json(['cancel', job.id])).toMatchObject([{ id: job.id, state: 'cancelled' }]);
    expect(await ends(world, job.id)).toMatchObject({ state: 'cancelled' });
    expect(track.runs()).toEqual([]);
  });

  raceTest('takes a winner in a pod for the job', async ({ world, track, onTestFinished, expect }) => {
    // Other tests submit as the same user.
    await track.kube.ownNamespace();
    track.kube.configure({ volumes: {} });
    const id = await world.submit(['--on', 'alpha,kube', HELD, ...sh(`echo on; ${POD_GATE}; echo 7 >result`)]);
    await world.prints(id, 'on');
    await track.settled();
    const other = otherLaptop(world, onTestFinished);
    const { jobs } = await other.json(['adopt', 'alpha', 'kube']);
    expect(jobs).toMatchObject([{ id, cluster: 'kube', state: 'running' }]);
    await track.kube.openGate(`${id}-e2`);
    expect(await other.json(['wait', id])).toMatchObject({ state: 'succeeded' });
    expect(other.output(id, 'result')).toBe('7\n');
  });
});
