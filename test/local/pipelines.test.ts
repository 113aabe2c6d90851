import { chmodSync, existsSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { test, until } from '../support/world.ts';

const STEPS = {
  prep: { run: 'sh prep.sh', inputs: ['data'] },
  train: { run: 'sh train.sh', needs: ['prep'], inputs: ['lib/*.sh'] },
  eval: { run: 'cat "$SORTIE_FROM_TRAIN/model" "$SORTIE_FROM_PREP/tokens" | tee score', needs: ['train', 'prep'] },
};

function project(world, jobs = {}) {
  world.write({
    'sortie.toml': stringify({ jobs: { ...STEPS, ...jobs } }),
    'data/a.txt': 'a\n',
    'prep.sh': 'cat data/* >tokens\n',
    'train.sh': '. lib/model.sh; { echo $model; cat "$SORTIE_FROM/tokens"; } >model\n',
    'lib/model.sh': 'model=small\n',
    'notes.md': 'notes\n',
  });
}

/** Runs the pipeline to its end, and gives why each step that ran did. */
async function ran(world, args = [], options?) {
  const job = await world.json(['run', 'eval', ...args], options);
  if (job.state !== 'succeeded') throw new Error(JSON.stringify(job));
  return Object.fromEntries(job.steps.filter(({ reused }) => !reused).map(({ name, because }) => [name, because]));
}

const countJobs = async (world) => (await world.json(['ls'])).filter(({ steps }) => !steps.length).length;

test.concurrent('a pipeline hands on its folders, and an edit reruns just the steps that it reaches', async ({
  world,
  expect,
}) => {
  project(world);
  const first = await world.sortie(['run', 'eval']);
  expect(first).toMatchObject({ code: 0, stdout: 'small\na\na\n' });
  expect(first.stderr).toContain('prep runs. It has not run before.');
  const { id, outputDir, steps } = await world.json(['status']);
  expect(steps.map(({ name }) => name)).toEqual(['prep', 'train', 'eval']);
  expect(readFileSync(join(outputDir, 'train/model'), 'utf8')).toBe('small\na\n');
  expect((await world.json(['status', 'eval'])).id).toBe(id);

  for (const file of ['data/a.txt', 'train.sh']) utimesSync(join(world.project, file), 1e9, 1e9);
  expect(await ran(world)).toEqual({});
  expect(await countJobs(world)).toBe(3);
  expect(world.output((await world.json(['status'])).id, 'eval/score')).toBe('small\na\na\n');

  world.write({ 'notes.md': 'more\n' });
  expect(await ran(world)).toEqual({ eval: `notes.md has changed since ${steps[2].job.id}.` });
  // The command names it, so it need not be among the inputs.
  chmodSync(join(world.project, 'train.sh'), 0o755);
  expect(await ran(world)).toEqual({
    train: expect.stringMatching(/^train.sh has/),
    eval: 'It needs train, which runs.',
  });
  world.write({ 'data/b.txt': 'b\n' });
  expect(Object.keys(await ran(world))).toEqual(['prep', 'train', 'eval']);
  rmSync(join(world.project, 'data/b.txt'));
  expect(await ran(world)).toEqual({});
});

test.concurrent('a step runs again for other settings, secrets or needed jobs, and under --fresh', async ({
  world,
  expect,
}) => {
  project(world, { prep: { ...STEPS.prep, env_file: '../vars.env' } });
  writeFileSync(join(world.root, 'vars.env'), 'SPLIT=one\n');
  await world.json(['run', 'prep']);
  expect(Object.keys(await ran(world))).toEqual(['train', 'eval']);
  expect(await ran(world, ['-e', 'A=1'])).toEqual({ eval: expect.stringContaining('in: env') });
  expect(await ran(world, ['--set', '+n=1'])).toEqual({ eval: expect.stringContaining('params') });
  const hook = ['--on-pull', `touch ${world.root}/hooked`];
  expect(await ran(world, hook)).toEqual({ eval: expect.stringContaining('--on-pull') });
  expect([existsSync(join(world.root, 'hooked')), await ran(world, hook)]).toEqual([true, {}]);
  await world.json(['run', 'prep']);
  expect((await ran(world)).train).toContain('did not have this job of prep');
  writeFileSync(join(world.root, 'vars.env'), 'SPLIT=two\n');
  expect((await ran(world)).prep).toContain('in: SPLIT');
  expect(Object.keys(await ran(world, ['--fresh']))).toHaveLength(3);
});

test.concurrent('a step whose files are gone runs again', async ({ world, expect }) => {
  project(world);
  await ran(world);
  const { id, steps } = await world.json(['status']);
  const { remoteDir, outputDir } = steps[1].job;
  for (const folder of [remoteDir, outputDir]) rmSync(folder, { recursive: true });
  expect(await ran(world)).toEqual({ train: expect.stringContaining('are gone'), eval: expect.any(String) });
  expect((await world.json(['gc', '--force', id])).removed).toHaveLength(3);
});

test.concurrent('a failed step gives the exit code, stops those after it, and is not reused', async ({
  world,
  expect,
}) => {
  project(world, { train: { ...STEPS.train, run: `[ -e ${world.root}/mended ] || exit 7; sh train.sh` } });
  const job = await world.json(['run', 'eval']);
  expect(job).toMatchObject({ state: 'failed', exitCode: 7, detail: 'prep succeeded, train failed, eval failed.' });
  expect(job.steps[2].job).toMatchObject({ reason: 'dependency', startedAt: null });
  expect((await world.json(['why'])).cause).toMatch(/^train \(/);
  writeFileSync(join(world.root, 'mended'), '');
  expect(await ran(world)).toEqual({ train: expect.stringContaining('did not succeed'), eval: expect.any(String) });
});

test.concurrent('one id pulls and cancels the whole, and a key yields it again', async ({ world, expect }) => {
  project(world, { train: { ...STEPS.train, run: 'echo half >model; echo ready; sleep 300' } });
  const { id, steps, detail } = await world.json(['run', '-d', 'eval', '--key', 'k']);
  expect(detail).toContain('This machine must be on to send');
  expect(await world.submit(['eval', '--key', 'k'])).toBe(id);
  expect((await world.sortie(['run', '-d', 'eval', '--key', 'k', '-e', 'A=1'])).code).toBe(2);
  await world.prints(id, 'ready');
  await until(
    'the model',
    async () => (await world.json(['pull', id])) && existsSync(join(world.project, 'sortie-runs', id, 'train/model')),
  );
  expect(world.output(id, 'prep/tokens')).toBe('a\n');
  const [cancelled] = await world.json(['cancel', id]);
  expect(cancelled).toMatchObject({ id, exitCode: 143, detail: 'prep succeeded, train cancelled, eval cancelled.' });
  expect(cancelled.steps.map(({ job }) => job.id)).toEqual(steps.map(({ job }) => job.id));
});

test.concurrent('a dry run tells what would run, and submits nothing', async ({ world, expect }) => {
  project(world);
  expect((await world.sortie(['run', 'eval', '--validate-only'])).code).toBe(0);
  await ran(world);
  world.write({ 'lib/model.sh': 'model=large\n' });
  const { code, stderr, stdout } = await world.sortie(['run', 'eval', '--dry-run']);
  expect(code).toBe(0);
  expect(stderr).toMatch(/prep is reused\..*\n.*train runs\. lib\/model.sh has changed/);
  expect(stdout).toContain('# Step train, which gets SORTIE_FROM_PREP\n');
  expect(await countJobs(world)).toBe(3);
});

test.concurrent('under --sync git, the commits are compared', async ({ world, expect }) => {
  project(world);
  world.configure({ defaults: { sync: 'git' } });
  world.commit();
  await ran(world);
  world.write({ 'lib/model.sh': 'model=large\n' });
  expect(await ran(world)).toEqual({});
  world.commit();
  expect(await ran(world)).toEqual({ train: expect.stringMatching(/^lib\/model.sh has/), eval: expect.any(String) });
});

test.concurrent('a bad pipeline exits 2, names the cause, and submits nothing', async ({ world, expect }) => {
  const cases = [
    [{ prep: { ...STEPS.prep, needs: ['eval'] } }, /sortie.toml:\d+.*cycle: eval needs train needs prep needs eval/],
    [{ train: { ...STEPS.train, needs: ['train'] } }, /cycle: train needs train/],
    [{ train: { ...STEPS.train, needs: ['perp'] } }, /no job table \[jobs.perp\].*prep/s],
    [{ train: { ...STEPS.train, inputs: ['lob'] } }, /"lob" matches no file/],
    [{ eval: { ...STEPS.eval, run: undefined } }, /eval/],
    [{ PREP: STEPS.prep, eval: { ...STEPS.eval, needs: ['prep', 'PREP'] } }, /both be SORTIE_FROM_PREP/],
  ];
  for (const [jobs, message] of cases) {
    project(world, jobs);
    expect(await world.sortie(['run', 'eval'])).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  }
  project(world);
  expect(await world.sortie(['run', 'prep', '--fresh'])).toMatchObject({ code: 2 });
  expect(await world.json(['ls'])).toEqual([]);
});

test.concurrent('a step can have a task for each task of a sweep that it needs', async ({ world, expect }) => {
  project(world, {
    train: { run: 'echo {{lr}} >model', sweep: ['lr=1,2'] },
    test: { run: 'echo {{lr}}:$(cat "$SORTIE_FROM/model") >score', needs: ['train'], for_each: 'train' },
    eval: { run: 'cat "$SORTIE_FROM_TEST"/*/score', needs: ['test'] },
  });
  expect((await world.sortie(['run', 'eval', '--dry-run'])).code).toBe(0);
  await ran(world);
  expect((await world.sortie(['logs', (await world.json(['status'])).steps[2].job.id])).stdout).toBe('1:1\n2:2\n');
  expect(await ran(world)).toEqual({});
});

test.concurrent('a step that was resumed to its end is reused', async ({ world, expect }) => {
  project(world, { train: { ...STEPS.train, run: 'if [ -e half ]; then sh train.sh; else touch half; exit 3; fi' } });
  expect((await world.json(['run', 'eval'])).exitCode).toBe(3);
  expect(await world.json(['resume'])).toMatchObject({ name: 'train', state: 'succeeded' });
  expect(Object.keys(await ran(world))).toEqual(['eval']);
});

test.concurrent('a step is reused after a resume with more time, or on another cluster', async ({ world, expect }) => {
  world.configure({ clusters: { other: { type: 'local', root: join(world.root, 'other') } } });
  const train = { ...STEPS.train, run: 'if [ -e half ]; then sh train.sh; else touch half; exit 3; fi', time: '1h' };
  project(world, { train });
  await world.json(['run', 'eval']);
  await world.json(['resume', '--time', '2h', '--on', 'other']);
  expect(Object.keys(await ran(world))).toEqual(['eval']);
  project(world, { train: { ...train, time: '3h' } });
  expect((await world.sortie(['run', 'eval', '--dry-run'])).stderr).toContain('train runs.');
});

test.concurrent('a step runs again once the name in --from means another job', async ({ world, expect }) => {
  project(world, { base: { run: 'echo $$ >weights' } });
  await world.json(['run', 'base']);
  await ran(world, ['--from', 'base']);
  expect(await ran(world, ['--from', 'base'])).toEqual({});
  const { id } = await world.json(['run', 'base']);
  expect(await ran(world, ['--from', 'base'])).toEqual({ eval: expect.stringContaining(`the folder of ${id}`) });
});

test.concurrent('beside its inputs, a step depends on all that it names, and on what links lead to', async ({
  world,
  expect,
}) => {
  const run = 'tar --version; sh "$PWD/prep.sh" --metrics score.py {{config}} -m pkg.main conf/a';
  project(world, { prep: { ...STEPS.prep, run, params: { config: 'base.yaml' } } });
  const files = ['prep.sh', 'score.py', 'base.yaml', 'pkg/main.py', 'store/b.txt', 'configs/a'];
  for (const file of files.slice(1)) world.write({ [file]: '' });
  symlinkSync('../store/b.txt', join(world.project, 'data/b.txt'));
  symlinkSync('configs', join(world.project, 'conf'));
  const { id } = await world.json(['run', 'prep']);
  for (const file of [...files, 'notes.md']) {
    const before = readFileSync(join(world.project, file), 'utf8');
    world.write({ [file]: `${before}# edited\n` });
    const { stderr } = await world.sortie(['run', 'eval', '--dry-run']);
    expect(stderr).toContain(file === 'notes.md' ? 'prep is reused.' : `prep runs. ${file} has changed since ${id}.`);
    world.write({ [file]: before });
  }
});
