import { describe } from 'vitest';
import { buildImage } from '../support/images.ts';
import { heard, LISTENER } from '../support/listener.ts';
import { BOTH, ends, prints, sh, test } from '../support/site.ts';
import { until } from '../support/world.ts';

/** A stand-in for Pyxis, which no distribution packages: srun notes its container options, and starts the tasks without. */
const PYXIS = `for word do shift; case $word in --container-*) echo "$word" >>$here/pyxis ;; *) set -- "$@" "$word" ;; esac; done
exec $real "$@"`;

/** Ways to start a listener under a shell that has no trap. Each gives `run`'s arguments, and its number of tasks. */
const SHAPES = {
  'one node': ({ line }) => [sh(line), 1],
  'two nodes': ({ line }) => [['--nodes', '2', ...sh(line)], 2],
  "a script's steps": ({ world, listen }) => {
    world.write({ 'job.sh': `#!/bin/bash\n#SBATCH -N2\ntrap 'rm -f scratch' EXIT\nsrun ${listen}\n` });
    return [['--script', 'job.sh'], 2];
  },
  'Apptainer on one node': async ({ site, line }) => [[...(await inImage(site)), ...sh(line)], 1],
  'Apptainer on two nodes': async ({ site, line }) => [['--nodes', '2', ...(await inImage(site)), ...sh(line)], 2],
  Pyxis: ({ site, line }) => {
    site.shim('srun', PYXIS);
    site.configure({ container: 'pyxis' });
    return [['--image', 'python:3', ...sh(line)], 1];
  },
};

async function inImage(site) {
  await buildImage(site, 'app');
  return ['--image', `${site.dir}/app.sif`, '--bind', site.dir];
}

/** Submits listeners in this shape, and gives the job once all are up. */
async function startListeners(world, site, shape, flags = [], name = 'job') {
  world.write({ 'listen.sh': LISTENER });
  const listen = `sh listen.sh ${site.dir}/${name}`;
  const [args, tasks] = await SHAPES[shape]({ world, site, listen, line: `${listen}; echo after` });
  const job = await world.json(['run', '-d', ...flags, ...args]);
  const files = Array.from({ length: tasks }, (_, task) => `${name}${task}`);
  for (const file of files) await site.appears(file);
  return { ...job, lines: () => files.map((file) => site.lines(file)), each: (lines) => files.map(() => lines) };
}

describe.concurrent.each(Object.keys(SHAPES).map((shape, index) => [shape, BOTH[index % 2], BOTH[1 - (index % 2)]]))(
  '%s',
  (shape, host, other) => {
    test.concurrent(`has its grace at a cancel, on ${host}`, async ({ world, siteOn, expect }) => {
      const site = siteOn(host);
      const job = await startListeners(world, site, shape);
      await world.json(['cancel', job.id]);
      expect(await ends(world, job.id)).toMatchObject({ state: 'cancelled' });
      await site.drained(job.nativeName ?? job.id);
      expect(job.lines()).toEqual(job.each(heard('TERM')));
      expect(site.lines('pyxis').join()).not.toContain('--container-name');
    });

    test.concurrent(`is warned, and has its grace at the time limit, on ${other}`, async ({
      world,
      siteOn,
      expect,
    }) => {
      const site = siteOn(other);
      const job = await startListeners(world, site, shape, ['--requeue', '--max-attempts', '1', '--time', '301s']);
      // The runner's clock sends it ALRM, first for the warning and then for the limit.
      await site.admin(`scancel --batch --signal=ALRM ${job.nativeId}`);
      await until('the saves', () => job.lines().every((lines) => lines.includes('saved')));
      await site.admin(`scancel --batch --signal=ALRM ${job.nativeId}`);
      expect(await ends(world, job.id)).toMatchObject({ reason: 'timeout', attempt: 1 });
      expect(job.lines()).toEqual(job.each(heard('USR1', 'TERM')));
    });
  },
);

describe.concurrent.each(BOTH)('on %s', (host) => {
  test.concurrent("every node has its grace at Slurm's own limit, and its own warning", async ({
    world,
    siteOn,
    expect,
  }) => {
    const site = siteOn(host);
    const job = await startListeners(world, site, 'two nodes', ['--time', '5m']);
    await site.admin(`scancel --signal=USR1 ${job.nativeId}`);
    await until('the saves', () => job.lines().every((lines) => lines.includes('saved')));
    await site.admin(`scontrol update JobId=${job.nativeId} EndTime=now+1`);
    expect(await ends(world, job.id)).toMatchObject({ reason: 'timeout' });
    expect(job.lines()).toEqual(job.each(heard('USR1', 'TERM')));
  });

  test.concurrent('a rank or a step that runs out of memory says so', async ({ world, siteOn, expect }) => {
    siteOn(host);
    const hog = `[ $SLURM_NODEID = 0 ] || exec python3 -c "'x' * int(4e8)"`;
    world.write({ 'hog.sh': hog, 'job.sh': '#!/bin/sh\nsrun sh hog.sh\n' });
    const jobs = [
      ['--', 'sh', 'hog.sh'],
      ['--script', 'job.sh'],
    ].map((args) => world.json(['run', '--nodes', '2', '--memory', '64M', ...args]));
    expect(await Promise.all(jobs)).toMatchObject([{ reason: 'oom', exitCode: 137 }, { reason: 'oom' }]);
  });

  test.concurrent('a grace time is heard of, and what saves and exits 0 was preempted', async ({
    world,
    siteOn,
    takeOwnedNodes,
    expect,
  }) => {
    await takeOwnedNodes(host);
    // With a job on those nodes, an account's `sortie clusters` counts them too.
    const site = siteOn(`${host}-bash`);
    const jobs = [
      await startListeners(world, site, 'one node', ['--queue', 'grace'], 'one'),
      await startListeners(world, site, 'two nodes', ['--queue', 'grace'], 'two'),
      await startListeners(world, site, "a script's steps", ['--queue', 'scavenger'], 'script'),
      await startListeners(
        world,
        site,
        'one node',
        ['--queue', host === 'alpha' ? 'grace' : 'scavenger', '--requeue'],
        'again',
      ),
    ];
    await site.ssh('srun -p owner -N2 --exclusive true </dev/null');
    const again = jobs.pop();
    for (const job of jobs) {
      expect(await ends(world, job.id)).toMatchObject({ state: 'failed', reason: 'preempted', attempt: 1 });
      expect(job.lines()).toEqual(job.each(heard('TERM')));
      expect(site.lines(`root/jobs/${job.id}/exit`)[0]).toContain('preempted');
    }
    await until('the next attempt, with no client', () => again.lines()[0].length === 4);
    expect(again.lines()).toEqual([[...heard('TERM'), 'up']]);

    // Slurm 24.11 requeues it once more when it ends.
    site.write('again0.done');
    expect(await ends(world, again.id)).toMatchObject({ state: 'succeeded', attempt: 2 });
    await site.drained(again.id);
    expect(again.lines()).toEqual([[...heard('TERM'), 'up']]);
  });

  test.concurrent('a command that requeues itself goes on, with its secrets', async ({ world, siteOn, expect }) => {
    siteOn(host);
    const line = 'echo "$SORTIE_ATTEMPT $TOKEN"; [ $SORTIE_ATTEMPT = 2 ] || scontrol requeue $SLURM_JOB_ID';
    const run = await world.sortie(['run', '--secret', 'TOKEN', ...sh(line)], { env: { TOKEN: 't' } });
    expect(run).toMatchObject({ code: 0, stdout: expect.stringMatching(/^1 t\n.*attempt 2\n2 t\n$/s) });
  });
});

test.concurrent('a command that requeues itself at each warning ends at its last attempt, by the time limit', async ({
  world,
  siteOn,
  expect,
}) => {
  siteOn('alpha');
  const line = `trap 'scontrol requeue $SLURM_JOB_ID' USR1; for _ in 1 2; do sleep 300 & wait $!; done`;
  const job = await world.json(['run', '--requeue', '--max-attempts', '2', '--time', '8s', ...sh(line)]);
  expect(job).toMatchObject({ reason: 'timeout', attempt: 2 });
});

test.concurrent('a job that is cancelled after it has requeued itself is cancelled', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  const { id, nativeId } = await world.json(['run', '-d', ...sh(`trap '' TERM; scontrol requeuehold $SLURM_JOB_ID`)]);
  await until(
    'the hold',
    async () => (await site.field({ nativeId }, 'Restarts')) === '1' && site.lines(`root/jobs/${id}/exit`).length,
  );
  await site.admin(`scancel ${nativeId}`);
  expect(await ends(world, id)).toMatchObject({ state: 'cancelled' });
});

test.concurrent("Python's lines and progress bars show while it runs, on one node or two", async ({
  world,
  siteOn,
  expect,
}) => {
  siteOn('beta');
  const code = `import sys, time\nprint("started")\nsys.stderr.write("\\r 10%|#")\ntime.sleep(300)`;
  for (const nodes of ['1', '2']) {
    const running = world.start(['run', '--nodes', nodes, '--', 'python3', '-c', code]);
    await prints(running, '10%|#');
    expect(running.stdout).toContain('started');
  }
});

test.concurrent.for([
  ['no trap', ''],
  ['a trap', `trap 'echo warned' TERM`],
])(
  'a script with %s that asked for TERM as its warning has its grace at a cancel',
  async ([, trap], { world, siteOn, expect }) => {
    const site = siteOn('beta');
    const lines = ['#!/bin/bash', '#SBATCH --signal=B:TERM@60', trap, `sh listen.sh ${site.dir}/job`, 'echo after'];
    world.write({ 'listen.sh': LISTENER, 'job.sh': lines.join('\n') });
    const id = await world.submit(['--script', 'job.sh']);
    await site.appears('job0');
    await world.json(['cancel', id]);
    await ends(world, id);
    expect(site.lines('job0')).toEqual(heard('TERM'));
  },
);

test.concurrent('filters behind srun last while its tasks save', async ({ world, siteOn, expect }) => {
  const site = siteOn('beta');
  const step = `srun sh -c 'trap "sleep 1; echo last" TERM; touch ${site.dir}/up; sleep 300 & wait' | grep -v noise | tee copy`;
  world.write({ 'job.sh': `#!/bin/bash\n${step}\n` });
  const id = await world.submit(['--script', 'job.sh']);
  await site.appears('up');
  await world.json(['cancel', id]);
  await ends(world, id);
  expect((await world.sortie(['logs', id])).stdout).toContain('last\n');
});

test.concurrent("a rank that fails to save at a TERM for the job's steps fails the job", async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  // The empty file is what a full disk leaves of the record of a failure.
  const line = `trap ': >../failed-1; exit 3' TERM; touch ${site.dir}/up$RANK; sleep 300 & wait`;
  const { id, nativeId } = await world.json(['run', '-d', '--nodes', '2', ...sh(line)]);
  for (const rank of [0, 1]) await site.appears(`up${rank}`);
  await site.admin(`scancel --signal=TERM ${nativeId}`);
  expect(await ends(world, id)).toMatchObject({ state: 'failed', reason: 'exit' });
});
