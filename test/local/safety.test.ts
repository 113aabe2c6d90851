import { appendFileSync, existsSync, mkdirSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { GATE, sh } from '../contract/jobs.ts';
import { test, until } from '../support/world.ts';

/** Runs a job to its end, with no client that could record how it ended. */
async function endUnseen(world, args) {
  const job = await world.json(['run', '-d', ...args]);
  await until('the job to end', () => existsSync(join(job.remoteDir, 'exit')));
  return job;
}

describe.concurrent('nothing is lost', () => {
  test('a root that holds other files is refused, and gc leaves them', async ({ world, expect }) => {
    const root = join(world.root, 'mine');
    mkdirSync(join(root, 'git/thesis'), { recursive: true });
    utimesSync(join(root, 'git/thesis'), 0, 0);
    world.use('local', { root });
    const { code, stderr } = await world.sortie(['run', '--', 'true']);
    expect([code, stderr]).toEqual([125, expect.stringContaining(`root = "${root}/sortie"`)]);
    expect((await world.sortie(['check'])).stdout).toContain('holds other files');
    await world.sortie(['gc', '--on', 'local', '--force']);
    expect(existsSync(join(root, 'git/thesis'))).toBe(true);
  });

  test('a root that is out of sight makes a job stale, not lost or removed', async ({ world, expect }) => {
    const { id, nativeId } = await endUnseen(world, sh('echo 1 > m.pt'));
    await until('the runner to go', () => !existsSync(`/proc/${nativeId}/cwd`));
    const root = join(world.home, 'local');
    renameSync(root, `${root}.away`);
    expect(await world.json(['status', id])).toMatchObject({ stale: true, exitCode: null });
    renameSync(`${root}.away`, root);
    expect(await world.json(['status', id])).toMatchObject({ stale: false, state: 'succeeded' });

    renameSync(root, `${root}.away`);
    expect(await world.json(['gc', id])).toMatchObject({ removed: [], failed: [{ cluster: 'local' }] });
    renameSync(`${root}.away`, root);
    await world.json(['wait', id]);
    expect(world.output(id, 'm.pt')).toBe('1\n');
  });

  test('gc --force forgets a job whose root is gone for good', async ({ world, expect }) => {
    const { id } = await endUnseen(world, ['--', 'true']);
    rmSync(join(world.home, 'local'), { recursive: true });
    await until('the job to be stale', async () => (await world.json(['status', id])).stale);
    expect((await world.json(['gc', '--force', id])).removed).toEqual([{ id, cluster: 'local' }]);
    expect((await world.json(['status', id])).state).toBe('lost');
  });

  test('a slip in --outputs keeps gc off, and pull still finds the files', async ({ world, expect }) => {
    const { id } = await world.json([
      'run',
      '--outputs',
      'checkpoint',
      ...sh('mkdir checkpoints; echo 1 > checkpoints/m.pt'),
    ]);
    expect((await world.json(['gc', id])).kept).toMatchObject([{ id }]);
    expect((await world.json(['pull', 'checkpoints/m.pt'])).files).toEqual(['checkpoints/m.pt']);
  });

  test("a newer version of an output does not overwrite the user's edit", async ({ world, expect }) => {
    const { id, remoteDir } = await world.json(['run', '-d', ...sh(`echo one > n.txt; ${GATE}; echo two > n.txt`)]);
    await until('n.txt to come home', async () => (await world.json(['pull', id])).bytes > 0);
    appendFileSync(join(world.project, 'sortie-runs', id, 'n.txt'), 'my note\n');
    writeFileSync(join(remoteDir, 'work/gate'), '');
    expect((await world.sortie(['wait', id])).stderr).toContain('n.txt.edited');
    expect([world.output(id, 'n.txt'), world.output(id, 'n.txt.edited')]).toEqual(['two\n', 'one\nmy note\n']);
  });

  test('says when another job has changed an output in a workdir', async ({ world, expect }) => {
    const flags = ['--sync', 'none', '--outputs', 'r.txt'];
    const { id } = await endUnseen(world, [...flags, ...sh('echo first > r.txt')]);
    await world.json(['run', ...flags, ...sh('echo second > r.txt')]);
    expect((await world.sortie(['wait', id])).stderr).toContain('r.txt has been changed in the workdir');
  });

  test('pull exits 125 if an output cannot come home', async ({ world, expect }) => {
    const { id, remoteDir } = await endUnseen(world, sh('echo 1 > a; echo 2 > b'));
    rmSync(join(remoteDir, 'work/b'));
    const { code, stderr } = await world.sortie(['pull', id]);
    expect([code, stderr]).toEqual([125, expect.stringContaining('Gone from local, and never fetched: b')]);
    expect(world.output(id, 'a')).toBe('1\n');
  });
});

describe.concurrent('a slip is told with its fix', () => {
  test('any line of setup fails the job, but not a line of a file that it sources', async ({ world, expect }) => {
    world.write({ 'activate.sh': 'false\nexport ACTIVE=yes\n' });
    world.configure({
      jobs: {
        bad: { run: 'echo ran', setup: 'false\nexport X=1' },
        good: { run: 'echo $ACTIVE', setup: '. ./activate.sh\nexport X=1' },
      },
    });
    expect(await world.json(['run', 'bad'])).toMatchObject({ reason: 'setup', exitCode: 125 });
    expect((await world.sortie(['run', 'good'])).stdout).toBe('yes\n');
  });

  test.for([
    [['--', 'train.py'], 127, './train.py'],
    [['--', 'python3 train.py'], 127, 'sh -c'],
    [['--', 'A=1', 'true'], 127, '-e NAME=VALUE'],
    [['--partition', 'main', '--', 'true'], 2, 'Use --queue.'],
    [['--qos=high', '--', 'true'], 2, '--sbatch=--qos=high'],
  ])('run %j', async ([args, exitCode, advice], { world, expect }) => {
    world.write({ 'train.py': '' });
    const { code, stdout, stderr } = await world.sortie(['run', ...args]);
    expect([code, stdout + stderr]).toEqual([exitCode, expect.stringContaining(advice)]);
  });

  test('a native id, and an uncommitted script under --sync git', async ({ world, expect }) => {
    world.git('init', '-q');
    world.git('commit', '-q', '--allow-empty', '-m', 'Start');
    world.write({ 'new.sh': '' });
    const { stderr } = await world.sortie(['run', '--sync', 'git', '--', 'sh', 'new.sh']);
    expect(stderr).toContain('new.sh, which is not committed');
    await world.submit(['--', 'true']);
    const { id, nativeId } = await world.json(['status']);
    expect((await world.sortie(['status', nativeId])).stderr).toContain(`Did you mean ${id}?`);
  });
});
