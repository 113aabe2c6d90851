import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { treeOf } from '../support/tree.ts';
import { logOf, sh, submitPaused } from './jobs.ts';

const GIT = ['--sync', 'git'];

export function git(it) {
  it(
    'runs its own commit, though a later submission moves on',
    async ({ world, expect, target }) => {
      world.write({ version: 'one\n' });
      const one = world.commit();
      const first = await submitPaused(world, target, GIT, 'cat version; echo "$GIT_COMMIT"');
      world.write({ version: 'two\n' });
      world.commit();
      world.write({ version: 'uncommitted\n', untracked: '' });
      const second = await world.sortie(['run', ...GIT, ...sh('cat version; ls')]);
      expect(second).toMatchObject({
        stdout: 'two\nversion\n',
        stderr: expect.stringContaining('without your changes'),
      });
      await first.resume();
      expect(await logOf(world, first.id)).toBe(`one\n${one}\n`);
    },
    ['inJob'],
  );

  it('sends a shallow clone, and a commit on top of it', async ({ world, expect }) => {
    for (const version of ['1', '2']) {
      world.write({ version });
      world.commit();
    }
    const cwd = join(world.root, 'clone');
    world.git('clone', '-q', '--depth', '1', `file://${world.project}`, cwd);
    const run = () => world.sortie(['run', ...GIT, ...sh('ls; cat version')], { cwd });
    world.write({ '../clone/extra': '' });
    expect(await run()).toMatchObject({ code: 0, stdout: 'version\n2' });
    world.commit(cwd);
    expect(await run()).toMatchObject({ code: 0, stdout: 'extra\nversion\n2' });
  });

  it('runs a project that is a subfolder of its repository', async ({ world, expect }) => {
    world.write({ shared: 'above\n', 'my app/input': 'inside\n' });
    const commit = world.commit();
    const cwd = join(world.project, 'my app');
    const job = await world.json(['run', ...GIT, ...sh('cat ../shared input >both')], { cwd });
    expect(job).toMatchObject({ gitCommit: commit, outputDir: join(cwd, 'sortie-runs', job.id) });
    expect(treeOf(job.outputDir)).toEqual({ both: 'above\ninside\n', 'sortie.log': '' });
  });

  it('refuses changed tracked files under --require-clean', async ({ world, expect }) => {
    world.write({ 'train.py': 'one' });
    world.commit();
    world.write({ untracked: '' });
    const run = () => world.sortie(['run', '--require-clean', '--', 'ls']);
    expect(await run()).toMatchObject({ code: 0, stdout: 'train.py\nuntracked\n' });
    rmSync(join(world.project, 'train.py'));
    expect(await run()).toMatchObject({ code: 2, stderr: expect.stringContaining('train.py') });
    expect(await world.json(['ls'])).toHaveLength(1);
  });
}
