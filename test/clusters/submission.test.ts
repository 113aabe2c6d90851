import { describe } from 'vitest';
import { BOTH, becomes, ends, HELD, sh, test } from '../support/site.ts';
import { until } from '../support/world.ts';

test.concurrent('B1 B2 odd replies of sbatch give the one job', async ({ world, siteOn, expect }) => {
  const site = siteOn('beta');
  const replies = [
    'echo "$id;beta"',
    'echo "lua: routed to main"; echo "$id"',
    'echo "Submitted batch job $id"',
    'echo 12345; echo "$id"',
    ':',
    'echo "sbatch: error: your quota is nearly full" >&2; echo "$id"',
  ];
  let stderr: string;
  for (const reply of replies) {
    site.shim('sbatch', `id=$($real "$@"); echo "$id" >>$here/ids; ${reply}`);
    ({ stderr } = await world.sortie(['run', '-d', HELD, '--', 'true']));
  }
  expect(stderr).toContain('your quota is nearly full');
  const jobs = site.lines('ids').map((nativeId) => ({ nativeId, state: 'queued', stale: false }));
  expect(jobs).toHaveLength(replies.length);
  expect(await world.json(['ls'])).toMatchObject(jobs);
});

test.concurrent('B1 a job that went to another cluster is asked about there', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.shim('sbatch', 'echo "$($real "$@");far"');
  for (const command of ['squeue', 'scancel']) {
    site.shim(command, 'case $1 in --clusters=far) shift; echo "CLUSTER: far"; exec $real "$@" ;; esac');
  }
  const id = await world.submit([HELD, '--', 'true']);
  expect(await world.json(['status'])).toMatchObject({ state: 'queued', detail: expect.stringContaining('held') });
  expect(await world.json(['cancel', id])).toMatchObject([{ state: 'cancelled' }]);
  expect(await site.live(id)).toEqual([]);
});

test.concurrent('B5 ambient SBATCH_ variables give defaults, and no more', async ({ world, siteOn, expect }) => {
  const harmful =
    'SBATCH_WAIT=1 SBATCH_ARRAY_INX=0-3 SBATCH_JOB_NAME=x SBATCH_GPUS=3 SBATCH_MEM_PER_CPU=9 SBATCH_MEM=1G';
  const site = siteOn('alpha', { login_setup: `export ${harmful} SBATCH_PARTITION=hidden SBATCH_TIMELIMIT=9` });
  const { stdout, stderr } = await world.sortie(['run', '-d', HELD, ...'-g 1 --memory 1G -t 5m -- true'.split(' ')]);
  expect(stderr).toContain('SBATCH_MEM is set, but Slurm does not read it');
  const job = await world.json(['status']);
  expect(await site.live(stdout.trim())).toEqual([job.nativeId]);
  const fields = await Promise.all(['Partition', 'TimeLimit', 'ReqTRES'].map((name) => site.field(job, name)));
  expect(fields).toEqual(['hidden', '00:05:00', expect.stringMatching(/mem=1G.*gpu=1$/)]);
});

test.concurrent('B5 SBATCH_EXPORT=NONE does not break a job', async ({ world, siteOn, expect }) => {
  siteOn('alpha', { login_setup: 'export SBATCH_EXPORT=NONE' });
  const run = await world.sortie(['run', '--nodes', '2', '-e', 'WORD=hi', ...sh('echo $WORD')]);
  expect([run.code, run.stdout.split('\n').sort()]).toEqual([0, ['', '0: hi', '1: hi']]);
});

test.concurrent("B6 a site's refusals are passed on, and settings meet its rules", async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('beta');
  const refuse = (why) => `echo "sbatch: error: ${why}; send questions to the help desk" >&2; exit 1`;
  site.shim(
    'sbatch',
    `echo >>$here/calls
    case "$*" in *--gres*) ${refuse('use --gpus')} ;; *--mem=*) ${refuse('use --mem-per-cpu')} ;; esac
    [ "$PWD" = $here ] || { ${refuse('submit from scratch')}; }
    exec $real "$@"`,
  );
  const run = () => world.sortie(['run', '-d', HELD, ...'-g 1 --cpus 2 --memory 1G -- true'.split(' ')]);
  for (const [why, remedy] of [
    ['use --gpus', { gpu_flag: 'gpus' }],
    ['use --mem-per-cpu', { memory_flag: 'mem-per-cpu' }],
    ['submit from scratch', { submit_dir: site.dir }],
  ]) {
    expect(await run()).toMatchObject({ code: 125, stderr: expect.stringContaining(`sbatch: error: ${why}; send`) });
    site.configure(remedy);
  }
  expect(await run()).toMatchObject({ code: 0 });
  expect(await site.field(await world.json(['status']), 'MinMemoryCPU')).toBe('512M');
  expect(site.lines('calls')).toHaveLength(4);
  expect((await world.json(['ls'])).map(({ reason }) => reason)).toEqual(['rejected', 'rejected', 'rejected', null]);
});

test.concurrent("B6 Slurm's own refusals exit 125 in its words", async ({ world, siteOn, expect }) => {
  siteOn('alpha');
  for (const [option, said] of [
    ['--queue=nope', /Invalid partition name/],
    ['--gpus=v100:1', /refused.*Its GPU types are: a100/s],
    ['--sbatch=--no-such-option', /unrecognized option/],
  ]) {
    expect(await world.sortie(['run', option, '--', 'true'])).toMatchObject({
      code: 125,
      stderr: expect.stringMatching(said),
    });
  }
});

test.concurrent("B6 a GPU type is sent in the site's own spelling", async ({ world, siteOn, expect }) => {
  const site = siteOn('beta');
  site.shim('sinfo', '$real "$@" | sed s/h100/H100/');
  site.shim(
    'sbatch',
    'case "$*" in *gpu:h100*) echo "sbatch: error: Invalid generic resource (gres) specification" >&2; exit 1 ;; esac; $real "$@"',
  );
  const job = await world.json(['run', '-d', HELD, '--gpus', 'H100:2', '--', 'true']);
  expect(await site.field(job, 'TresPerNode')).toBe('gres:gpu:H100:2');
});

test.concurrent('B6 so it is in a rehearsal, and in the rest of a sweep; why tells of each task', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('beta');
  site.shim('sinfo', '$real "$@" | sed s/h100/H100/');
  site.shim(
    'sbatch',
    `case "$*" in
      *gpu:h100*) echo 'sbatch: error: Invalid generic resource (gres) specification' >&2; exit 1 ;;
      *--test-only*) exit 0 ;;
      *.[01]-1\\ *) [ -e $here/room ] || { echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1; } ;;
    esac; $real "$@"`,
  );
  const request = [HELD, '--gpus', 'H100:2', '--sweep', 'a=1,2', '--', 'true'];
  expect(await world.sortie(['run', '--validate-only', ...request])).toMatchObject({ code: 0 });
  const id = await world.submit(request);
  const outlookOf = async (task) => (await world.json(['why', `${id}.${task}`])).waitingHelps;
  expect([await outlookOf(0), await outlookOf(1)]).toEqual(['blocked', 'yes']);
  site.write('room');
  await world.json(['cancel', `${id}.0`]);
  await until('the second task to be sent, and held', async () => (await outlookOf(1)) === 'blocked');
});

describe.each(BOTH)('on %s', (host) => {
  test.concurrent('B6 each style of GPU flag gives two GPUs', async ({ world, siteOn, expect }) => {
    const site = siteOn(host);
    for (const gpu_flag of ['gres', 'gpus', 'gpus-per-node']) {
      site.configure({ gpu_flag });
      const gpus = gpu_flag === 'gres' ? '2' : `${host === 'alpha' ? 'A100' : 'H100'}:2`;
      const run = await world.sortie(['run', '--gpus', gpus, ...sh('echo $CUDA_VISIBLE_DEVICES $PET_NPROC_PER_NODE')]);
      expect(run).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\d,\d 2\n$/) });
    }
  });

  test.concurrent('two nodes run the command once each', async ({ world, siteOn, expect }) => {
    siteOn(host);
    const line = 'echo $NODE_RANK/$NNODES $SLURMD_NODENAME $MASTER_ADDR $(echo $CUDA_VISIBLE_DEVICES | tr 0-9 g)';
    const { code, stdout } = await world.sortie(['run', ...'--nodes 2 --gpus 1 --cpus 2'.split(' '), ...sh(line)]);
    expect([code, stdout.split('\n').sort()]).toEqual([
      0,
      ['', `0: 0/2 ${host}-n1 ${host}-n1 g`, `1: 1/2 ${host}-n2 ${host}-n1 g`],
    ]);
  });

  test.concurrent('B7 awkward text in a name, a root and an option is data', async ({ world, siteOn, expect }) => {
    const site = siteOn(host);
    const text = `a b'"$(exit 9)#!,é|`;
    site.configure({ root: `${site.dir}/${text}` });
    const job = await world.json([
      'run',
      '-n',
      `${text}%j`,
      `--sbatch=--comment=${text}`,
      ...sh('squeue -h -j $SLURM_JOB_ID -o "%j %k" >seen'),
    ]);
    expect(job).toMatchObject({ state: 'succeeded', name: `${text}%j`, id: expect.stringMatching(/^[\w-]+$/) });
    expect(world.output(job.id, 'seen')).toBe(`${job.id} ${text}\n`);
  });
});

test.concurrent("a script's directives hold unless a flag overrides them", async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  const directives = ['-J mine', '-p hidden', '--time=7', '-c 2', '--mem-per-cpu=100', '--gres=gpu:3', '--hold'];
  world.write({ 'job.sh': `#!/bin/sh\n${directives.map((text) => `#SBATCH ${text}\n`).join('')}true\n` });
  const fieldsOf = async (...flags) => {
    const job = await world.json(['run', '-d', '--script', 'job.sh', ...flags]);
    return [
      job.name,
      ...(await Promise.all(['Partition', 'TimeLimit', 'ReqTRES'].map((name) => site.field(job, name)))),
    ];
  };
  expect(await fieldsOf()).toEqual(['mine', 'hidden', '00:07:00', expect.stringMatching(/^cpu=2,mem=200M.*gpu=3$/)]);
  const overridden = await fieldsOf(...'--queue main -t 3m --memory 1G --gpus 1'.split(' '));
  expect(overridden).toEqual(['mine', 'main', '00:03:00', expect.stringMatching(/^cpu=2,mem=1G.*gpu=1$/)]);
});

test.concurrent('B8 B9 a script from Windows runs, and its --output gets the log', async ({
  world,
  siteOn,
  expect,
}) => {
  siteOn('beta');
  world.write({
    'job.sh': '\ufeff#SBATCH --output=logs/%x-%j.out\r\n#SBATCH -J win\r\n#SBATCH --ntasks=2\r\nsrun echo "$1"\r\n',
    'array.sh': '#!/bin/sh\n#SBATCH --array=0..3\ntrue\n',
  });
  const job = await world.json(['run', '--script', 'job.sh', '--', 'a b']);
  expect(world.output(job.id, `logs/win-${job.nativeId}.out`)).toBe('a b\na b\n');
  expect(await world.sortie(['run', '--script', 'array.sh'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--array'),
  });
  expect(await world.json(['ls'])).toMatchObject([{ state: 'succeeded' }]);
});

test.concurrent('B11 a job that can never run says so', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  const failing = await world.json(['run', '-d', ...sh(`${site.gate()}; false`)]);
  const after = `--sbatch=--dependency=afterok:${failing.nativeId}`;
  const [tooLong, stuck, dropped] = await Promise.all(
    [['--time', '3d'], [after], [after, '--sbatch=--kill-on-invalid-dep=yes']].map((flags) =>
      world.submit([...flags, '--', 'true']),
    ),
  );
  site.write('go');
  const hopeless = async (id) =>
    (await becomes(world, id, ({ detail }) => detail?.includes('Waiting will not help'))).detail;
  expect(await hopeless(tooLong)).toMatch(/Partition(TimeLimit|Config)/);
  expect(await hopeless(stuck)).toContain('DependencyNeverSatisfied');
  expect(await ends(world, dropped)).toMatchObject({ state: 'failed', reason: 'dependency' });
});
