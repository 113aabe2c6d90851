import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { sh } from '../contract/jobs.ts';
import { otherLaptop } from '../support/other-laptop.ts';
import { test, type World } from '../support/world.ts';

/** Adds a line to its checkpoint, prints all lines, and fails. */
const STEP = 'echo "$(cat code)$WORD" >>ckpt; paste -s -d , ckpt; false';

async function run(world: World, args: string[], options?) {
  const job = await world.json(args, options);
  return { ...job, log: job.taskCount ? undefined : world.output(job.id, 'sortie.log').trim() };
}

const twoClusters = ({ root }: World) => ({
  a: { type: 'local', root: join(root, 'a') },
  b: { type: 'local', root: join(root, 'b') },
});

const refused = (expect, words: string) => ({ code: 2, stderr: expect.stringContaining(words) });

describe.concurrent('resume', () => {
  test('goes on from the earlier files and code, again and again, and leaves them as they were', async ({
    world,
    expect,
  }) => {
    world.write({ code: 'a' });
    const first = await world.json(['run', '--output-dir', 'out', ...sh(STEP)]);
    world.write({ code: 'b' });
    expect(await world.sortie(['resume', '--output-dir', 'out'])).toMatchObject(refused(expect, 'not empty'));
    const second = await run(world, ['resume', '-e', 'WORD=2']);
    expect([second.log, second.outputDir]).toEqual(['a,a2', join(world.project, 'sortie-runs', second.id)]);
    expect((await run(world, ['resume', '--current-code'])).log).toBe('a,a2,b2');
    expect((await run(world, ['rerun', second.id])).log).toBe('a,a2');
    expect((await run(world, ['resume', first.id, '--', 'cat', 'ckpt'])).log).toBe('a');
    expect(readFileSync(join(first.remoteDir, 'work/ckpt'), 'utf8')).toBe('a\n');
  });

  test('is what a job that ran out of time points to, and takes only the checkpoint to another cluster', async ({
    world,
    expect,
  }) => {
    world.configure({ clusters: { other: { type: 'local', root: join(world.root, 'other'), env: { AT: 'other' } } } });
    const line = 'if [ -e ckpt ]; then echo "$AT" *; else touch ckpt scratch; sleep 300; fi';
    const ended = await world.sortie(['run', '-t', '3s', ...sh(line)]);
    const { job, advice } = await world.json(['why']);
    expect([ended.code, ended.stderr.trim().split('\n').at(-1), advice[0]]).toEqual([
      124,
      ...Array(2).fill(expect.stringContaining(`sortie resume ${job.id}`)),
    ]);
    const moved = await run(world, ['resume', '--on', 'other', '-t', '1h', '--checkpoint', 'ckpt']);
    expect([moved.cluster, moved.log]).toEqual(['other', 'other ckpt']);
  });

  test("does not let the earlier job's version of a file hide an edit", async ({ world, expect }) => {
    world.write({ conf: 'old\n', kept: 'old\n' });
    const { id } = await world.json(['run', ...sh('cat conf kept; echo job | tee conf kept >ckpt; false')]);
    world.write({ conf: 'mine\n', ckpt: 'of a trial on this machine\n' });
    const resume = ['resume', id, '--current-code'];
    expect(await world.sortie(resume)).toMatchObject(refused(expect, `Both you and ${id} have changed conf,`));
    expect((await run(world, [...resume, '--checkpoint', '!conf'])).log).toBe('mine\njob');
    expect((await run(world, [...resume, '--checkpoint', '**'])).log).toBe('job\njob');
  });

  test('has what was built from an edited file built again, once', async ({ world, expect }) => {
    world.write({ "it's": 'old\n', other: '' });
    const build = `[ other -ot app ] && [ "it's" -ot app ] || { sleep 2; cp "it's" app; echo built; }; cat app; false`;
    await world.json(['run', ...sh(`[ -z "$BROKEN" ] || exit 1; ${build}`)]);
    world.write({ "it's": 'new\n' });
    await world.json(['resume', '--current-code', '-e', 'BROKEN=1']);
    expect((await run(world, ['resume', '-e', 'BROKEN='])).log).toBe('built\nnew');
    expect((await run(world, ['resume'])).log).toBe('new');
  });

  test('waits for a job only if asked to, and starts one that never ran afresh', async ({ world, expect }) => {
    const id = await world.submit(sh('[ -e ckpt ] && exec cat ckpt; echo saved >ckpt; echo ready; sleep 300'));
    await world.prints(id, 'ready');
    expect(await world.sortie(['resume', id])).toMatchObject(refused(expect, `--after-any ${id}`));
    const [next, dropped] = [
      await world.json(['resume', id, '-d', '--after-any', id]),
      await world.submit(['--after', id, '--', 'echo', 'afresh']),
    ];
    await world.json(['cancel', id]);
    expect(await run(world, ['wait', next.id])).toMatchObject({ exitCode: 0, log: 'saved' });
    await world.json(['wait', dropped]);
    expect(await world.sortie(['resume', dropped])).toMatchObject({
      code: 0,
      stdout: 'afresh\n',
      stderr: expect.stringContaining('never ran'),
    });
  });

  test("takes a sweep's unfinished tasks, each with its index and its folder", async ({ world, expect }) => {
    const line = 'echo {{n}} >>ckpt; [ "$(wc -l <ckpt)" -ge {{n}} ]';
    const { id } = await world.json(['run', '--sweep', 'n=1,2,3', ...sh(line)]);
    expect(await world.sortie(['resume', id, '--set', 'n=5'])).toMatchObject(
      refused(expect, 'would change the points'),
    );
    const second = await world.json(['resume', id]);
    expect(second.tasks).toMatchObject([
      { index: 1, state: 'succeeded' },
      { index: 2, state: 'failed' },
    ]);
    const again = await world.json(['rerun', second.id, '--failed']);
    expect([again.taskCount, world.output(again.id, '2/ckpt')]).toEqual([1, '3\n3\n']);
    const third = await world.json(['resume', second.id]);
    expect([third.exitCode, world.output(third.id, '2/ckpt')]).toEqual([0, '3\n3\n3\n']);
    expect(await world.sortie(['resume', third.id])).toMatchObject(refused(expect, '--all'));
    const branches = await world.json(['resume', `${id}.1`, '--sweep', 'n=8,9']);
    expect([0, 1].map((task) => world.output(branches.id, `${task}/ckpt`))).toEqual(['2\n8\n', '2\n9\n']);
  });

  test('goes back to the winner of a race, and to all places if the job follows free GPUs', async ({
    world,
    expect,
  }) => {
    world.configure({ clusters: twoClusters(world) });
    world.write({ code: 'a' });
    const raced = await world.json(['run', '--on', 'a,b', ...sh(STEP)]);
    expect(await run(world, ['resume'])).toMatchObject({ cluster: raced.cluster, entrants: [], log: 'a,a' });
    const following = await run(world, ['resume', '--on', 'a,b', '--requeue']);
    expect([following.log, following.entrants.length]).toEqual(['a,a,a', 1]);
    const last = await run(world, ['resume', following.id]);
    expect([last.log, last.entrants.length]).toEqual(['a,a,a,a', 1]);
  });

  test("takes an array's failed tasks in the folder that all of them left", async ({ world, expect }) => {
    const line = 'n=$SLURM_ARRAY_TASK_ID; echo x >>ckpt$n; [ $n != 5 ] || [ "$(cat ckpt4 ckpt5 | wc -l)" = 3 ]';
    const { id } = await world.json(['run', '--sbatch=--array=4-5', '--max-parallel', '1', ...sh(line)]);
    expect(await world.json(['resume', id])).toMatchObject({ exitCode: 0, tasks: [{ index: 5 }] });
  });

  test("takes a pipeline's failed step with what it needs, and the pipeline then reuses it", async ({
    world,
    expect,
  }) => {
    const tables = [
      '[jobs.prep]\nrun = "echo data >data"',
      `[jobs.train]\nneeds = ["prep"]\nrun = 'cat "$SORTIE_FROM_PREP/data" >>ckpt; [ $(wc -l <ckpt) = 2 ]'`,
    ];
    world.write({ 'sortie.toml': tables.join('\n') });
    const { id } = await world.json(['run', 'train']);
    expect(await world.sortie(['rerun', id])).toMatchObject(refused(expect, '--fresh'));
    const resumed = await world.json(['resume', id]);
    expect(resumed).toMatchObject({ name: 'train', exitCode: 0 });
    expect((await world.json(['run', 'train'])).steps).toMatchObject([{ reused: true }, { job: { id: resumed.id } }]);
  });

  test("of an adopted job needs today's folder, and each secret by name", async ({ world, expect, onTestFinished }) => {
    world.use('local', { root: join(world.root, 'jobs') });
    world.write({ code: 'a' });
    const { id } = await world.json(['run', '--secret', 'WORD', ...sh(STEP)], { env: { WORD: '1' } });
    const other = otherLaptop(world, onTestFinished);
    other.write({ code: 'b' });
    await other.json(['adopt']);
    const env = { WORD: '2' };
    expect(await other.sortie(['resume', id], { env })).toMatchObject(refused(expect, '--current-code'));
    expect(await other.sortie(['resume', id, '--current-code'], { env })).toMatchObject(
      refused(expect, '--secret WORD'),
    );
    expect((await run(other, ['resume', id, '--current-code', '--secret', 'WORD'], { env })).log).toBe('a1,b2');
  });
});

describe.concurrent('rerun', () => {
  test('previews, validates, honours a key, and reads its files from the current folder', async ({ world, expect }) => {
    world.write({ 'sortie.toml': '', 'sub/p.toml': 'n = 2' });
    await world.json(['run', '--set', 'n=1', '--', 'echo', '{{n}}']);
    const [flags, options] = [['--params', 'p.toml', '--key', 'k', '-n', 'two'], { cwd: join(world.project, 'sub') }];
    expect(await world.json(['rerun', '--dry-run', ...flags], options)).toMatchObject({
      params: { n: 2 },
      upload: null,
    });
    expect(await world.json(['rerun', '--validate-only', '--queue', 'x'])).toMatchObject({ ok: false });
    const again = await run(world, ['rerun', ...flags], options);
    expect(again).toMatchObject({ name: 'two', log: '2' });
    expect((await world.json(['rerun', ...flags], options)).id).toBe(again.id);
    expect(await world.json(['ls'])).toHaveLength(2);
  });

  test('sends a sweep on several clusters to all of them again', async ({ world, expect }) => {
    world.configure({ clusters: twoClusters(world) });
    const line = 'echo {{n}} >>ckpt; [ {{n}} -le 2 ] || [ -n "$OK" ]';
    const { id } = await world.json(['run', '--on', 'a,b', '--sweep', 'n=1..4', ...sh(line)]);
    const again = await world.json(['rerun', id, '--failed', '-e', 'OK=1']);
    expect(again).toMatchObject({ exitCode: 0, cluster: 'a,b', tasks: [{ params: { n: 3 } }, { params: { n: 4 } }] });
    const resumed = await world.json(['resume', id, '-e', 'OK=1']);
    expect([resumed.cluster, ...[2, 3].map((task) => world.output(resumed.id, `${task}/ckpt`))]).toEqual([
      'a,b',
      '3\n3\n',
      '4\n4\n',
    ]);
  });
});

test.concurrent("--for-each gives each task the parameters and the folder of a random search's task that succeeded", async ({
  world,
  expect,
}) => {
  const search = ['--set', 'tag=t', '--samples', '3', '--sweep', '+lr=uniform(1,2)', '--sweep', '+n=1..3'];
  const first = await world.json(['run', ...search, ...sh('echo {{lr}} >model; [ {{n}} != 2 ]')]);
  const passed = first.tasks.filter(({ state }) => state === 'succeeded');
  const each = ['run', '--for-each', first.id];
  const ended = await world.sortie([...each, ...sh('echo {{tag}} {{lr}} "$(cat "$SORTIE_FROM/model")" >score')]);
  expect(ended).toMatchObject({ code: 0, stderr: expect.stringContaining('did not succeed') });
  const { id, tasks } = await world.json(['status']);
  expect([passed.length, tasks.map(({ index }) => index)]).toEqual([2, passed.map(({ index }) => index)]);
  for (const { index, params } of passed)
    expect(world.output(id, `${index}/score`)).toBe(`t ${params.lr} ${params.lr}\n`);

  const { index, params } = passed[1];
  const one = await world.json(['rerun', `${id}.${index}`]);
  expect([one.taskCount, world.output(one.id, `${index}/score`)]).toEqual([1, `t ${params.lr} ${params.lr}\n`]);
  for (const flags of [
    ['--sweep', '+x=1,2'],
    ['--set', 'lr=1'],
    ['--from', first.id],
  ])
    expect((await world.sortie([...each, ...flags, '--', 'true'])).code).toBe(2);
});
