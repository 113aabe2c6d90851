import { readdirSync, readFileSync } from 'node:fs';
import { arrayCases, arrayScript, statesById, VARIABLES } from '../contract/arrays.ts';
import { casesOn } from '../support/cases.ts';
import { BOTH, becomes, HELD, sh, test } from '../support/site.ts';
import { fuseTarget, slurmTarget } from '../support/slurm-target.ts';

arrayCases(casesOn(slurmTarget('beta')));
if (process.env.SORTIE_TEST_ALL) {
  arrayCases(casesOn(slurmTarget('alpha')));
  arrayCases(casesOn(fuseTarget('alpha'), 'alpha on FUSE'));
}

test.concurrent.for(BOTH)(
  '%s: the tasks of an array see and write what they do under sbatch',
  async (host, { world, siteOn, expect }) => {
    const site = siteOn(host);
    const body = `#SBATCH -J shards\n#SBATCH -o shard-%a.out\necho "${VARIABLES} $SLURM_JOB_NAME"`;
    const script = arrayScript('20,3-8:5,3%2', body);
    world.write({ 'job.sh': script });
    site.write('job.sh', script);
    const [job] = await Promise.all([
      world.json(['run', '--script', 'job.sh']),
      site.ssh(`cd ${site.dir} && sbatch --wait job.sh`),
    ]);
    const names = readdirSync(site.path(''))
      .filter((name) => name.endsWith('.out'))
      .sort();
    expect(names).toEqual(['shard-20.out', 'shard-3.out', 'shard-8.out']);
    expect(names.map((name) => world.output(job.id, name))).toEqual(
      names.map((name) => readFileSync(site.path(name), 'utf8')),
    );
  },
);

test.concurrent('shows its own ids in squeue, and takes why, cancel and --after by them', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  world.write({ 'job.sh': arrayScript('4-10:3', '#SBATCH -J shards\necho done') });
  const { id, nativeId } = await world.json(['run', '-d', HELD, '--script', 'job.sh']);
  const queued = () => site.admin(`squeue -h -r -o %i -j ${nativeId} | sort`);
  expect((await queued()).split('\n')).toEqual([10, 4, 7].map((task) => `${nativeId}_${task}`));
  for (const word of [id, `${id}.7`])
    expect(await world.json(['why', word])).toMatchObject({ waitingHelps: 'blocked' });
  const heir = await world.submit(['--after', `${id}.10`, '--', 'true']);
  await world.json(['cancel', `${id}.7`]);
  expect(await queued()).toBe(`${nativeId}_10\n${nativeId}_4`);
  await site.admin(`scontrol release ${nativeId}_10`);
  expect((await world.json(['wait', heir])).state).toBe('succeeded');
  await world.json(['cancel', id]);
  expect(statesById(await world.json(['wait', id]))).toEqual({ 4: 'cancelled', 7: 'cancelled', 10: 'succeeded' });
  expect(await queued()).toBe('');
});

test.concurrent('refuses ids past MaxArraySize, and submits none', async ({ world, siteOn, expect }) => {
  const site = siteOn('beta');
  const { code, stderr } = await world.sortie(['run', '--sbatch=--array=99-101', '--', 'true']);
  expect([code, stderr]).toEqual([125, expect.stringContaining('MaxArraySize is 101, so the ids may go up to 100.')]);
  const ids = (await world.json(['ls'])).map(({ id }) => id);
  expect(await site.live('none', ...ids)).toEqual([]);
});

test.concurrent('runs only one of two arrays that a lost reply left', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.shim(
    'sbatch',
    `$real "$@" >>$here/sent; $real "$@" >>$here/sent; echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1`,
  );
  const job = await world.json([
    'run',
    '--sbatch=--array=1-3',
    ...sh(`echo $SLURM_ARRAY_JOB_ID.$SLURM_ARRAY_TASK_ID >>${site.dir}/runs`),
  ]);
  await site.drained(job.id);
  expect([job.state, site.lines('sent').length]).toEqual(['succeeded', 2]);
  expect(site.lines('runs').sort()).toEqual([1, 2, 3].map((task) => `${job.nativeId}.${task}`));
});

test.concurrent('goes on after scontrol requeue, and submits a task again that could not requeue itself', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('beta');
  site.write(
    'bin/scontrol',
    `#!/bin/sh\n[ "$1" != requeue ] || { echo 'Access/permission denied' >&2; exit 1; }\nexec /usr/bin/scontrol "$@"\n`,
  );
  site.configure({ login_setup: `PATH=${site.dir}/bin:$PATH` });
  const line = `echo "${VARIABLES}" >>seen; echo up; case $SORTIE_ATTEMPT.$SLURM_ARRAY_TASK_ID in 1.2) sleep 300 ;; 1.5) exit 1 ;; esac`;
  const { id, nativeId } = await world.json(['run', '-d', '--sbatch=--array=2,5', '--retries', '1', ...sh(line)]);
  await world.prints(`${id}.2`, 'up');
  await site.admin(`scontrol requeue ${nativeId}_2`);
  const job = await becomes(world, id, ({ exitCode }) => exitCode !== null);
  expect(job.tasks).toMatchObject([2, 5].map((index) => ({ index, state: 'succeeded', attempt: 2 })));
  expect((await world.json(['status', `${id}.5`])).attempt).toBe(2);
  await world.json(['pull', id]);
  expect(world.output(id, 'seen').trimEnd().split('\n').sort()).toEqual([2, 2, 5, 5].map((task) => `${task} 2 2 5 1`));
});

test.concurrent("takes scontrol requeue of a script's task, as the site allows it", async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  world.write({
    'job.sh': arrayScript(
      '1-2',
      'echo "up $SLURM_RESTART_COUNT"; [ $SLURM_ARRAY_TASK_ID$SLURM_RESTART_COUNT != 2 ] || sleep 300',
    ),
  });
  const { id, nativeId } = await world.json(['run', '-d', '--script', 'job.sh']);
  await world.prints(`${id}.2`, 'up');
  await site.admin(`scontrol requeue ${nativeId}_2`);
  expect((await world.json(['wait', id])).tasks).toMatchObject(
    [1, 2].map((index) => ({ index, state: 'succeeded', attempt: index })),
  );
  expect([1, 2].map((task) => world.output(id, `slurm-${nativeId}_${task}.out`))).toEqual(['up \n', 'up 1\n']);
});
