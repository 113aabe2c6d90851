import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { sh } from '../contract/jobs.ts';
import { test } from '../support/world.ts';

describe.concurrent('what stays behind', () => {
  test('is told in two lines, and the job finds its empty folder', async ({ world, expect }) => {
    world.write({ '.gitignore': 'local.yaml\ndata/\n' });
    world.commit();
    world.write({ 'local.yaml': '', 'data/a': '', '.env.local': '', id_rsa: '', '.aws/credentials': '' });
    mkdirSync(join(world.project, 'logs'));
    const { code, stdout, stderr } = await world.sortie(['run', ...sh('LC_ALL=C ls -A; : >logs/a')]);
    expect([code, stdout]).toEqual([0, '.gitignore\nlogs\n']);
    expect(stderr).toContain('Credentials stay home: .aws/credentials, .env.local, id_rsa.');
    expect(stderr).toContain('git ignores them: data/, local.yaml.');
  });

  test('refuses a command that reads it, and not one that writes it', async ({ world, expect }) => {
    world.write({ '.gitignore': '*.yaml\nout/\n', 'local.yaml': '', 'out/a': '', 'job.sh': '#!/bin/sh\n' });
    for (const args of [
      ['--', 'true', '--config=local.yaml'],
      ['--dry-run', ...sh('cat local.yaml')],
      ['--script', 'job.sh', '--', 'local.yaml'],
    ]) {
      expect(await world.sortie(['run', ...args])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('!/local.yaml'),
      });
    }
    expect(await world.json(['ls'])).toEqual([]);
    await world.submit(['--', 'true', '--dir', 'out', '--save-to', 'out/a']);
    await world.submit(['--outputs', 'local.yaml', '--', 'true', 'local.yaml']);
    world.write({ 'sortie.toml': `[defaults]\nlinks = { out = "${world.root}" }` });
    await world.submit(['--', 'true', 'out/a']);
  });

  test.for([
    ['cat ../conf/local.yaml', 'conf/local.yaml'],
    ['cat "$PWD/../data/x/a"', 'data/'],
    [`echo "ModuleNotFoundError: No module named 'pkg._version'"; seq 50; false`, 'src/pkg/_version.py'],
    ['cat /elsewhere/data/a old-local.yaml; echo the data are missing; false', undefined],
  ])('is what why links to the failure of %s', async ([line, path], { world, expect }) => {
    world.write({ '.gitignore': 'local.yaml\ndata/\n_version.py', 'sortie.toml': '', 'src/job.sh': line });
    world.write({ 'conf/local.yaml': '', 'data/x/a': '', 'src/pkg/_version.py': '' });
    await world.sortie(['run', '--', 'sh', 'job.sh'], { cwd: join(world.project, 'src') });
    const { facts, advice } = await world.json(['why']);
    expect(facts).toEqual(path ? [expect.stringContaining(`${path} was not sent: git ignores it`)] : []);
    expect(advice[0]).toContain(path ? `!/${path}` : 'Read the whole log');
  });
});

test('status marks a job with uncommitted changes as edited, and so its rerun', async ({ world, expect }) => {
  world.write({ 'a.py': '' });
  const commit = world.commit();
  expect(await world.json(['run', '--', 'true'])).toMatchObject({ gitCommit: commit, gitEdited: false });
  world.write({ 'a.py': 'edited' });
  expect(await world.json(['run', '--sync', 'git', '--', 'true'])).toMatchObject({ gitEdited: false });
  const { id } = await world.json(['run', '--', 'true']);
  world.commit();
  expect((await world.sortie(['status', id])).stdout).toContain(`${commit} (edited)`);
  expect(await world.json(['rerun', id])).toMatchObject({ gitCommit: commit, gitEdited: true });
});
