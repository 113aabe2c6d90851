import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { arrayCases, arrayScript, statesById } from '../contract/arrays.ts';
import { sh } from '../contract/jobs.ts';
import { casesOn } from '../support/cases.ts';
import { localTarget } from '../support/local-target.ts';
import { pathsIn } from '../support/tree.ts';
import { until } from '../support/world.ts';

const it = casesOn(localTarget);
arrayCases(it);

const ended = (world, id) => until(`${id} to end`, async () => (await world.json(['status', id])).exitCode !== null);

it('unpacks the folder once for tasks that start together, and shows them in a dry run', async ({ world, expect }) => {
  world.write({ 'job.sh': arrayScript('1-12', 'ls -di . >>seen; rm -f old.txt'), 'old.txt': '' });
  const args = ['run', '--script', 'job.sh', '--max-parallel', '12'];
  expect((await world.sortie([...args, '--dry-run'])).stdout).toContain('# The array: tasks 1-12\n');
  const { id } = await world.json(args);
  const seen = world.output(id, 'seen').trimEnd().split('\n');
  expect([seen.length, new Set(seen).size]).toEqual([12, 1]);
  const { remoteDir } = await world.json(['status', id]);
  expect(
    readdirSync(join(remoteDir, 'work'))
      .filter((name) => !name.startsWith('slurm-'))
      .sort(),
  ).toEqual(['job.sh', 'seen']);
  expect((await world.json(['gc'])).removed).toHaveLength(1);
});

for (const [what, path] of [
  ['a file', 'work/out-1'],
  ['the folder', ''],
]) {
  it(`tells that ${what} of an array went before it came home`, async ({ world, expect }) => {
    const id = await world.submit(['--sbatch=--array=1-2', ...sh('echo x >out-$SLURM_ARRAY_TASK_ID')]);
    await ended(world, id);
    rmSync(join((await world.json(['status', id])).remoteDir, path), { recursive: true });
    expect(await world.json(['wait', id])).toMatchObject({
      exitCode: 125,
      collected: false,
      lostResults: expect.stringContaining(`Results of ${id}.1-2 are lost.`),
    });
  });
}

it('pulls the folder through one task while another runs, and puts back what a purge took', async ({
  world,
  expect,
}) => {
  const line = `cat code.txt >out-$SLURM_ARRAY_TASK_ID; echo up; [ $SLURM_ARRAY_TASK_ID != 2 ] || until [ -e go ]; do sleep 0.2; done`;
  world.write({ 'code.txt': 'code\n' });
  const id = await world.submit(['--sbatch=--array=1-3%1', ...sh(line)]);
  await world.prints(`${id}.2`, 'up');
  const { outputDir, remoteDir } = await world.json(['status', id]);
  expect(await world.json(['pull', `${id}.1`, 'out-1'])).toMatchObject({ files: ['out-1'], outputDir });
  for (const path of ['canary', 'work/code.txt']) rmSync(join(remoteDir, path));
  writeFileSync(join(remoteDir, 'work/go'), '');
  const { stdout, code } = await world.sortie(['wait', id, '--json']);
  expect([code, JSON.parse(stdout).collected, world.output(id, 'out-3')]).toEqual([0, true, 'code\n']);
  expect(world.output(id, '3/sortie.log')).toContain('a purge has taken files');
});

it('runs an array in a workdir, and reads the metrics under each id', async ({ world, expect }) => {
  const workdir = join(world.root, 'workdir');
  mkdirSync(workdir);
  const line = `mkdir $SLURM_ARRAY_TASK_ID; echo "{\\"n\\": $SLURM_ARRAY_TASK_ID}" | tee metrics.json >$SLURM_ARRAY_TASK_ID/metrics.json`;
  const { id } = await world.json([
    'run',
    '--sbatch=--array=4-5',
    '--workdir',
    workdir,
    '--sync',
    'none',
    '--outputs',
    '*/metrics.json',
    ...sh(line),
  ]);
  expect((await world.json(['status', id])).tasks.map(({ metrics }) => metrics)).toEqual([{ n: 4 }, { n: 5 }]);
  expect((await world.json(['gc'])).removed).toHaveLength(1);
  expect(existsSync(join(workdir, '5/metrics.json'))).toBe(true);
});

it('runs an array from a commit, in a project below its root, and reruns one task', async ({ world, expect }) => {
  world.write({
    'sub/sortie.toml': '',
    'sub/job.sh': arrayScript('1-2', 'cat ../top.txt >out-$SLURM_ARRAY_TASK_ID'),
    'top.txt': 'top',
  });
  world.commit();
  const cwd = join(world.project, 'sub');
  const first = await world.json(['run', '--sync', 'git', '--script', 'job.sh'], { cwd });
  const again = await world.json(['rerun', `${first.id}.2`], { cwd });
  expect([first, again].map(({ outputDir }) => pathsIn(outputDir))).toEqual([
    ['1/sortie.log', '2/sortie.log', 'out-1', 'out-2'],
    ['2/sortie.log', 'out-2'],
  ]);
  expect((await world.sortie(['status', again.id], { cwd })).stdout).toMatch(/^TASK +STATE\n2 +succeeded$/m);
  expect((await world.json(['gc'], { cwd })).removed).toHaveLength(2);
});

for (const { when, program, call, fault, state } of [
  { when: 'could not unpack', program: 'tar', call: '*:*/unpacking/work', fault: 'exit 1', state: 'failed' },
  {
    when: 'was killed before its copy was in place',
    program: 'mv',
    call: '*/unpacking/work:*',
    fault: 'kill -KILL "$(cat "$1/../../claim")" $PPID; exit 1',
    state: 'lost',
  },
]) {
  it(`goes on with an array whose first task ${when}`, async ({ world, expect }) => {
    const once = `case $1:$PWD in ${call}) ! mkdir ${world.root}/once 2>/dev/null || { ${fault}; } ;; esac`;
    world.write({ [`../bin/${program}`]: `#!/bin/sh\n${once}\nPATH=\${PATH#*:} exec ${program} "$@"\n` }, 0o755);
    world.write({ 'code.txt': 'code' });
    const env = { PATH: `${world.root}/bin:${world.env.PATH}` };
    const job = await world.json(['run', '--sbatch=--array=1-2%1', '--', 'cp', 'code.txt', 'out'], { env });
    expect(statesById(job)).toEqual({ 1: state, 2: 'succeeded' });
    expect(world.outputs(job.id)).toEqual(['1/sortie.log', '2/sortie.log', 'out']);
    expect((await world.json(['gc'])).removed).toHaveLength(1);
  });
}
