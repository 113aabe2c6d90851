import { age, purge } from '../support/purge.ts';
import { removedBy } from '../support/results.ts';
import { BOTH, becomes, ends, test } from '../support/site.ts';
import { until } from '../support/world.ts';

const TIMED_OUT = 'echo "sbatch: error: Socket timed out on send/recv operation" >&2; exit 1';
const NAME = `fit, v2 | 'b'`;
const RUN = ['run', '-d', '--script', 'job.sh'];

const script = (directives: string, body: string) => ({ 'job.sh': `#!/bin/bash\n#SBATCH ${directives}\n${body}\n` });

for (const host of BOTH) {
  test.concurrent(`on ${host}, a job that a script submits is no twin, and is not cancelled`, async ({
    world,
    siteOn,
    expect,
  }) => {
    const site = siteOn(host);
    const body = `sbatch --parsable --hold job.sh >${site.dir}/next\necho sent\nsleep 100`;
    world.write(script(`-J "${NAME}"`, body));
    const { id } = await world.json(RUN);
    await world.prints(id, 'sent');
    await world.json(['ls']);
    await world.json(['cancel', id]);
    expect(await ends(world, id)).toMatchObject({ state: 'cancelled' });
    const [next] = site.lines('next');
    expect(await site.admin(`squeue -h -j ${next} -o '%T %j' && scancel ${next}`)).toBe(`PENDING ${NAME}`);
  });
}

test.concurrent('a script is found after a lost reply, and by accounting', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.shim('sbatch', `echo >>$here/calls; $real "$@" >$here/id; ${TIMED_OUT}`);
  world.write(script(`-J "${NAME}" -D /tmp --hold`, 'true'));
  const job = await world.json(RUN);
  expect([job.nativeId, site.lines('calls').length]).toEqual([site.lines('id')[0], 1]);
  expect((await world.json(['why', job.id])).cause).toMatch(/held/i);
  await site.admin(`scancel ${job.nativeId}`);
  await until('accounting', async () => /CANCELLED/.test(await site.admin(`sacct -Xn -j ${job.nativeId} -o State`)));
  site.shim('squeue', 'exit 0');
  expect(await ends(world, job.id)).toMatchObject({ state: 'cancelled' });
  expect((await world.json(['pull', '--all', job.id])).files).toEqual([]);
  expect(await removedBy(world, job.id)).toEqual([job.id]);
});

test.concurrent('a script runs once, however late sbatch is called again', async ({ world, siteOn, expect }) => {
  const site = siteOn('beta');
  // As a site's wrapper that tries again: at once, and when the project is in the place of the stub.
  site.shim('sbatch', `$real "$@" >$here/first; $real "$@" >$here/second; ${site.gate('ran')}; exec $real "$@"`);
  world.write(script('--time=1', `echo "$SLURM_JOB_ID" >>${site.dir}/ran`));
  const job = await world.json(['run', '--script', 'job.sh']);
  await until('its twin to go', async () => !(await site.admin('squeue -h -o %o')).includes(job.id));
  expect([job.state, site.lines('ran')]).toEqual(['succeeded', [job.nativeId]]);
});

test.concurrent('a script that has waited for weeks outlasts a purge', async ({ world, siteOn, expect }) => {
  const site = siteOn('beta');
  world.write(script('--hold -o logs/out', 'echo data'));
  const job = await world.json(RUN);
  age(site.path('root'));
  await world.json(['ls']);
  purge(site.path('root'));
  await site.admin(`scontrol release ${job.nativeId}`);
  expect(await world.json(['wait', job.id])).toMatchObject({ state: 'succeeded' });
  expect([world.outputs(job.id), world.output(job.id, 'logs/out')]).toEqual([['logs/out'], 'data\n']);
});

test.concurrent('twins of a waiting script become one', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.shim('sbatch', '$real "$@" >$here/twin; exec $real "$@"');
  world.write(script(`-J "${NAME}" --hold`, 'true'));
  const job = await world.json(RUN);
  await world.json(['ls']);
  const ids = `${job.nativeId},${site.lines('twin')}`;
  expect(await site.admin(`squeue -h -j ${ids} -o %i`)).toBe(job.nativeId);
});

test.concurrent('the log follows files that a script reads itself', async ({ world, siteOn, expect }) => {
  siteOn('alpha');
  const body =
    'seq 20000; [ -f /proc/$$/fd/1 ] && mv out kept; echo moved; sleep 1; [ -f /proc/$$/fd/2 ] && wc -l err >&2';
  world.write({ ...script('-o out -e err --open-mode=append', body), out: 'earlier\n' });
  const { id } = await world.json(['run', '--script', 'job.sh']);
  const printed = `${Array.from({ length: 20000 }, (_, index) => index + 1).join('\n')}\nmoved\n`;
  expect(world.output(id, 'kept')).toBe(`earlier\n${printed}`);
  expect(world.output(id, 'sortie.log').replace('0 err\n', '!')).toBe(`${printed}!`);
});

test.concurrent('singleton holds a script back behind its namesake', async ({ world, siteOn, expect }) => {
  const site = siteOn('beta');
  world.write(script(`-J ${site.dir} --dependency=singleton`, site.gate()));
  const [first, second] = [await world.json(RUN), await world.json(RUN)];
  await world.reaches(first.id, 'running');
  await becomes(world, second.id, ({ detail }) => /depend|another job/i.test(detail));
  await site.ssh(`scancel -n ${site.dir}`);
  expect(await ends(world, first.id)).toMatchObject({ state: 'cancelled' });
});

// Other tests may have the nodes first.
test.concurrent('a preempted script goes on as a numbered attempt', { timeout: 480_000 }, async ({
  world,
  siteOn,
  takeOwnedNodes,
  expect,
}) => {
  // Not as ada: a job of hers there would add these nodes to what other tests see of the cluster.
  const site = siteOn('beta-bash');
  await takeOwnedNodes('beta');
  world.write(
    script(
      '-p grace',
      'echo "try $SORTIE_ATTEMPT after $SLURM_RESTART_COUNT"; [ -n "$SLURM_RESTART_COUNT" ] || sleep 100',
    ),
  );
  const { id } = await world.json(RUN);
  await world.prints(id, 'try 1');
  await site.ssh('srun -p owner -N2 --exclusive true </dev/null');
  // Slurm may stop the second attempt too, for the same preemption.
  const { state, attempt } = await world.json(['wait', id]);
  expect(state).toBe('succeeded');
  expect(world.output(id, 'sortie.log')).toContain(`try ${attempt} after ${attempt - 1}\n`);
});

test.concurrent('the log has both streams, wherever their files are', async ({ world, siteOn, expect }) => {
  const site = siteOn('beta');
  await site.ssh(`mkdir ${site.dir}/linked`);
  site.configure({ links: { logs: `${site.dir}/linked` }, setup: 'echo prepared' });
  world.write(script(`-o logs/%j/out -e ${site.dir}/new/err`, 'echo data; echo complaint >/dev/stderr'));
  const { id, nativeId } = await world.json(['run', '--script', 'job.sh']);
  expect([site.lines(`linked/${nativeId}/out`), site.lines('new/err')]).toEqual([['data'], ['prepared', 'complaint']]);
  expect(world.output(id, 'sortie.log').split('\n').sort()).toEqual(['', 'complaint', 'data', 'prepared']);

  world.write(script('-o /usr/out', 'echo data'));
  expect(await world.sortie(['run', '--script', 'job.sh'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/cannot write to \/usr\/out.*\ndata\n/s),
  });
  world.write(script('-i absent', 'true'));
  expect(await world.sortie(['run', '--script', 'job.sh'])).toMatchObject({
    code: 125,
    stdout: expect.stringContaining("cannot read the script's --input"),
  });
});

test.concurrent("a slow output file holds the job's end back, and a daemon does not", async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  site.shim('tee', 'sleep 6; exec $real "$@"');
  world.write(script('-o out', 'echo last'));
  const { id } = await world.json(['run', '--script', 'job.sh']);
  expect([world.output(id, 'out'), world.output(id, 'sortie.log')]).toEqual(['last\n', 'last\n']);
  site.remove('bin/tee');
  world.write(script('-o out', 'setsid sleep 100 &\nsleep 1; echo last'));
  expect(await world.sortie(['run', '--script', 'job.sh'])).toMatchObject({ code: 0, stdout: 'last\n' });
});

test.concurrent('a script finds its folder in a checkout, and in a new Slurm job', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  site.shim('scontrol', '[ "$1" != requeue ] || exit 1; exec $real "$@"');
  const own = `$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=//p')`;
  world.write(script('-J found', `cmp "${own}" job.sh && echo "$SLURM_JOB_NAME"; [ "$SORTIE_ATTEMPT" = 2 ]`));
  world.commit();
  const job = await world.json(['run', '--sync', 'git', '--retries', '1', '--script', 'job.sh']);
  expect(job).toMatchObject({ state: 'succeeded', attempt: 2 });
  expect(world.output(job.id, 'sortie.log').match(/^found$/gm)).toHaveLength(2);
  expect(world.outputs(job.id)).toHaveLength(2);
});
