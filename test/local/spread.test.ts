import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { describe } from 'vitest';
import { killKeeper } from '../support/keeper.ts';
import { adopted, otherLaptop } from '../support/other-laptop.ts';
import { sh } from '../support/site.ts';
import { test, until } from '../support/world.ts';

const COUNT = 'echo "{{n}} $SORTIE_CLUSTER $SORTIE_JOB_ID" >>"$HERE/runs"';
/** On `slow`, a task waits until the test opens the gate. */
const GATED = `${COUNT}; while [ $SORTIE_CLUSTER = slow ] && [ -d "$HERE" ] && [ ! -e "$HERE/go" ]; do sleep 0.1; done`;

/** Two clusters on this machine. `slow` runs one task at a time. */
function twoClusters(world, sections = {}) {
  const cluster = (name) => ({ type: 'local', root: join(world.root, name), poll: '0.3s', env: { HERE: world.root } });
  world.configure({ clusters: { fast: cluster('fast'), slow: { ...cluster('slow'), max_parallel: 1 } }, ...sections });
  const file = join(world.root, 'runs');
  return {
    runs: () => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n').sort() : []),
    open: () => writeFileSync(join(world.root, 'go'), ''),
  };
}

const sweep = (count) => ['--on', 'fast,slow', '--sweep', `n=0..${count - 1}`];
const statesOf = ({ tasks }) => tasks.map(({ state, cluster }) => `${state} ${cluster}`);

describe.concurrent('a sweep on several clusters', () => {
  test('is one job, with one table, one folder, one on_pull and the exit code of its first failed task', async ({
    world,
    expect,
  }) => {
    const { runs } = twoClusters(world);
    const line = `${COUNT}; echo "I am {{n}}"; echo '{"loss": {{n}}}' >metrics.json; exit $(({{n}} == 3 ? 7 : 0))`;
    const flags = ['--on-pull', `ls >>${world.root}/pulls`, '--output-dir', 'out', '--key', 'k'];
    const { code, stdout, stderr } = await world.sortie(['run', ...sweep(4), ...flags, ...sh(line)]);
    expect(code, stderr).toBe(7);
    expect(stdout.trim().split('\n').sort()).toEqual([0, 1, 2, 3].map((n) => `${n}: I am ${n}`));
    expect(stderr).toContain('submitted 2 tasks to fast, 2 tasks to slow.');
    expect(stderr).toContain('only while this machine is on');
    const [{ id, ...job }, ...others] = await world.json(['ls']);
    expect(others).toEqual([]);
    expect(job).toMatchObject({ cluster: 'fast,slow', state: 'failed', exitCode: 7, collected: true, taskCount: 4 });
    expect(runs()).toEqual([`0 fast ${id}.0`, `1 fast ${id}.1`, `2 slow ${id}.2`, `3 slow ${id}.3`]);
    expect(readFileSync(join(world.project, 'out/3/metrics.json'), 'utf8')).toBe('{"loss": 3}\n');

    expect((await world.sortie(['status', id, '--csv', '--sort', 'loss', '--desc'])).stdout.split(/\r?\n/, 3)).toEqual([
      'index,state,reason,exitCode,attempt,cluster,n,loss',
      '3,failed,exit,7,1,slow,3,3',
      '2,succeeded,,0,1,slow,2,2',
    ]);
    expect((await world.sortie(['status', id])).stdout).toMatch(/CLUSTER +SUCCEEDED +FAILED\nfast +2 +0\nslow +1 +1\n/);
    expect((await world.sortie(['logs', id])).stdout).toBe('0: I am 0\n1: I am 1\n2: I am 2\n3: I am 3\n');
    expect((await world.sortie(['logs', `${id}.2`])).stdout).toBe('I am 2\n');
    expect((await world.json(['why', id])).cause).toContain('The first is task 3, on slow.');
    expect((await world.sortie(['status', id, '--request'])).stdout).toContain('# Tasks 2-3 on slow\n');
    expect(await world.json(['pull', id, '3/metrics.json'])).toMatchObject({ id, alreadyHome: 1, left: [] });
    expect((await world.sortie(['pull', id, 'nothing*'])).code).toBe(2);
    expect(await world.submit([...sweep(4), ...flags, ...sh(line)])).toBe(id);
    expect(readFileSync(join(world.root, 'pulls'), 'utf8')).toBe('0\n1\n2\n3\n');

    expect((await world.json(['gc', id])).kept).toEqual([]);
    expect(await world.json(['status', id])).toMatchObject({ removed: true, exitCode: 7 });
    expect(['fast', 'slow'].flatMap((name) => readdirSync(join(world.root, name, 'jobs')))).toEqual([]);
  });

  test('moves waiting tasks, follows one as it moves, and can be adopted', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const { runs, open } = twoClusters(world);
    const id = await world.submit([...sweep(8), ...sh(`${GATED}; echo "done {{n}}"`)]);
    const following = world.start(['logs', '-f', `${id}.7`]);
    const after = await world.submit(['--on', 'fast', '--after', `${id}.7`, ...sh('true')]);
    expect((await world.sortie(['cancel', `${id}.6`])).code).toBe(0);
    expect(await world.json(['wait', `${id}.7`])).toMatchObject({ id: `${id}.7`, state: 'succeeded', cluster: 'fast' });
    expect(await following.done).toMatchObject({ code: 0, stdout: 'done 7\n' });
    expect((await world.sortie(['wait', after])).code).toBe(0);
    open();
    const job = await world.json(['wait', id]);
    expect(job).toMatchObject({ exitCode: 143, collected: true });
    expect(job.tasks.map(({ state }) => state)).toEqual([...Array(6).fill('succeeded'), 'cancelled', 'succeeded']);
    expect(runs().map((line) => line[0])).toEqual([...'0123457']);

    const other = otherLaptop(world, onTestFinished);
    expect(await adopted(other, 'slow')).toEqual([id]);
    const partial = await other.json(['status', id]);
    expect(partial).toMatchObject({ state: 'lost', detail: expect.stringContaining('sortie adopt') });
    expect(statesOf(partial).slice(6)).toEqual(['cancelled slow', 'lost null']);
    expect(await adopted(other, 'fast')).toContain(id);
    expect(statesOf(await other.json(['wait', id]))).toEqual(statesOf(job));
    expect(other.output(id, '7/sortie.log')).toBe('done 7\n');
    expect(runs()).toHaveLength(7);
  });

  test('is finished by its clusters with no process on this machine, and then ends at the next command', async ({
    world,
    expect,
  }) => {
    const { runs, open } = twoClusters(world);
    const id = await world.submit([...sweep(4), ...sh(GATED)]);
    await killKeeper(world, id);
    open();
    await until('all tasks to start', () => runs().length === 4);
    await world.reaches(id, 'succeeded');
    const file = readdirSync(join(world.home, 'jobs')).find((name) => name.endsWith(`.${id}.json`));
    expect(JSON.parse(readFileSync(join(world.home, 'jobs', file), 'utf8')).status.state).toBe('succeeded');
    expect(await world.json(['pull', id])).toMatchObject({
      files: expect.arrayContaining(['0/sortie.log', '3/sortie.log']),
    });
  });

  test('keeps to max_pull for the whole', async ({ world, expect }) => {
    twoClusters(world, { defaults: { max_pull: '250K' } });
    const { id, collected } = await world.json(['run', ...sweep(4), ...sh('head -c 100000 /dev/zero >out{{n}}')]);
    const pulled = () => world.outputs(id).filter((path) => path.includes('/out'));
    expect([collected, pulled().length]).toEqual([false, 2]);
    await world.json(['pull', id]);
    expect(pulled()).toHaveLength(4);
  });

  test('waits for an earlier job, and is cancelled everywhere at once', async ({ world, expect }) => {
    const { runs, open } = twoClusters(world);
    const first = await world.submit(['--on', 'slow', '--set', 'n=first', ...sh(GATED)]);
    const id = await world.submit([...sweep(6), '--after', first, ...sh(`${COUNT}; sleep 600`)]);
    expect(await world.json(['status', id])).toMatchObject({ state: 'queued', waitReason: 'dependency' });
    const task = `${id}.5`;
    expect(await world.json(['why', task])).toMatchObject({ job: { id: task, state: 'queued' } });
    expect(await world.sortie(['logs', task])).toMatchObject({ code: 0, stdout: '' });
    expect((await world.sortie(['pull', task])).stderr).toContain('has not started');
    expect((await world.sortie(['exec', id, '--', 'true'])).code).toBe(2);
    expect(await world.json(['cancel', task])).toMatchObject([{ state: 'cancelled' }]);
    expect((await world.sortie(['wait', task])).code).toBe(143);
    open();
    await until('both clusters to start', () =>
      ['fast', 'slow'].every((name) => runs().some((line) => line.includes(`${name} ${id}`))),
    );
    const [job] = await world.json(['cancel', id]);
    expect(job).toMatchObject({ state: 'cancelled', exitCode: 143 });
    expect(job.tasks.map(({ state }) => state)).toEqual(Array(6).fill('cancelled'));
  });

  test("gives its tasks' files to another such sweep, and is resumed and run again on all its clusters", async ({
    world,
    expect,
  }) => {
    twoClusters(world);
    const line = 'echo "{{n}}" >>made; [ $(({{n}} % 2)) = 0 ] || [ $(wc -l <made) = 2 ]';
    const first = await world.submit([...sweep(4), ...sh(line)]);
    expect((await world.sortie(['wait', first])).code).toBe(1);
    const resumed = await world.json(['resume', first]);
    expect(resumed).toMatchObject({ state: 'succeeded', cluster: 'fast,slow', tasks: [{ index: 1 }, { index: 3 }] });
    expect(world.output(resumed.id, '3/made')).toBe('3\n3\n');
    const each = await world.json([
      'run',
      '--on',
      'slow,fast',
      '--for-each',
      resumed.id,
      ...sh('cat "$SORTIE_FROM/made"'),
    ]);
    expect(statesOf(each)).toEqual(['succeeded slow', 'succeeded fast']);
    expect([1, 3].map((task) => world.output(each.id, `${task}/sortie.log`))).toEqual(['1\n1\n', '3\n3\n']);
    expect(await world.json(['rerun', first, '--failed'])).toMatchObject({ cluster: 'fast,slow', taskCount: 2 });
  });

  test('gets the files of --from and of needs on each cluster, and is a step that another needs', async ({
    world,
    expect,
  }) => {
    const wait = 'while [ -d "$HERE" ] && [ ! -e "$HERE/go" ]; do sleep 0.1; done';
    const train = 'echo "$(cat "$SORTIE_FROM_PREP/data") {{n}}" >model';
    const { open } = twoClusters(world, {
      jobs: {
        prep: { on: 'slow', run: `${wait}; echo tokens >data` },
        train: { on: ['fast', 'slow'], needs: ['prep'], sweep: { n: [0, 1] }, run: train },
        eval: { on: 'fast', needs: ['train'], run: 'cat "$SORTIE_FROM_TRAIN"/*/model' },
      },
    });
    const { stderr } = await world.sortie(['run', 'eval', '--detach']);
    expect(stderr).toContain('must be on to copy the files to fast,slow and send it.');
    open();
    const { exitCode, steps } = await world.json(['wait', 'eval']);
    expect(exitCode).toBe(0);
    expect(world.output(steps[2].job.id, 'sortie.log')).toBe('tokens 0\ntokens 1\n');
    const crossed = sh('cat "$SORTIE_FROM/$((1 - {{n}}))/model"');
    const { id, ...job } = await world.json(['run', ...sweep(2), '--from', steps[1].job.id, ...crossed]);
    expect(statesOf(job)).toEqual(['succeeded fast', 'succeeded slow']);
    expect([0, 1].map((task) => world.output(id, `${task}/sortie.log`))).toEqual(['tokens 1\n', 'tokens 0\n']);
  });

  test("keeps a machine's shards together within its cores", async ({ world, expect }) => {
    const { open } = twoClusters(world);
    const alone = 'mkdir "$HERE/cores" && sleep 1.5 && rmdir "$HERE/cores"';
    const line = `${GATED}; [ $SORTIE_CLUSTER = slow ] || { ${alone}; }`;
    const id = await world.submit([...sweep(8), '--cpus', String(availableParallelism()), ...sh(line)]);
    await world.json(['wait', `${id}.7`]);
    open();
    const job = await world.json(['wait', id]);
    expect([job.state, job.tasks[7].cluster]).toEqual(['succeeded', 'fast']);
  });

  test('advises a rerun without the cluster on which setup fails', async ({ world, expect }) => {
    twoClusters(world, { defaults: { setup: '[ $SORTIE_CLUSTER = fast ]' } });
    const { id } = await world.json(['run', ...sweep(2), ...sh(COUNT)]);
    expect((await world.json(['why', id])).advice.at(-1)).toContain(`sortie rerun ${id} --failed --on fast`);
  });

  test('shows its shards in a dry run, and refuses clusters that differ in its points', async ({ world, expect }) => {
    twoClusters(world, {
      jobs: { odd: { run: 'echo {{n}}', sweep: { n: [1, 2] }, on_cluster: { slow: { sweep: { n: [3] } } } } },
    });
    const { request, points } = await world.json(['run', '--dry-run', ...sweep(5), ...sh(COUNT)]);
    expect(request.match(/^# Tasks .*/gm)).toEqual(['# Tasks 0-2 on fast', '# Tasks 3-4 on slow']);
    expect(points).toHaveLength(5);
    const { code, stderr } = await world.sortie(['run', 'odd', '--on', 'fast,slow']);
    expect([code, stderr]).toEqual([2, expect.stringContaining('fast and slow differ in its points')]);
    expect(await world.json(['ls'])).toEqual([]);
  });
});
