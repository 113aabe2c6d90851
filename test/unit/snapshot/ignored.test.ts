import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { pathsIn } from '../../support/tree.ts';
import { Project } from './project.ts';

const WHOLE = { withIgnored: true, isWhole: true };

describe.each(['in git', 'outside git'])('%s', (place) => {
  const create = (files: Record<string, string>) =>
    place === 'in git' ? new Project(files).init() : new Project(files);
  const empty = (...names: string[]) => Object.fromEntries(names.map((name) => [name, '']));

  test("with the ignored files, sortie's own rules still hold", async () => {
    const project = create({
      '.gitignore': 'a.out\nbuild/\n.env\n',
      '.sortieignore': 'build/*.o\n',
      'lib/.gitignore': '*\n',
      ...empty('a.out', 'build/x', 'build/x.o', 'lib/y', '.env', 'build/.env', 'lib/z/.git', 'sortie-runs/j/log'),
    });
    expect(await project.chosen({ withIgnored: true })).toEqual([
      '.gitignore',
      '.sortieignore',
      'a.out',
      'build/x',
      'lib/.gitignore',
      'lib/y',
    ]);
  });

  test('a whole folder has its results, its environment and every empty folder, and no credential', async () => {
    const project = create({
      '.gitignore': 'out/\n.env\n',
      ...empty('old/.sortie-results', 'old/x', '.env/pyvenv.cfg', 'a/.env/prod', '.bash_history', '.ssh/key'),
    });
    const folders = ['out/deep', '.cache', 'plain'];
    for (const folder of folders) mkdirSync(project.path(folder), { recursive: true });
    const copy = project.unpack(await project.take(WHOLE));
    expect(pathsIn(copy).filter((path) => !path.startsWith('.git/'))).toEqual([
      '.env/pyvenv.cfg',
      '.gitignore',
      'old/.sortie-results',
      'old/x',
    ]);
    expect(folders.filter((folder) => existsSync(join(copy, folder)))).toEqual(folders);
  });

  test('no pack of a plain snapshot holds the ignored files of an earlier one', async () => {
    const project = create({ '.gitignore': 'key\n', key: 'private', code: 'x'.repeat(100_000) });
    const whole = await project.take({ withIgnored: true });
    const plain = await project.take();
    for (const pack of plain.packs) expect(pathsIn(project.unpack({ ...plain, packs: [pack] }))).not.toContain('key');
    expect(pathsIn(project.unpack(whole))).toContain('key');
    expect(await project.take({ withIgnored: true })).toEqual(whole);
  });

  test.each([false, true])('a folder that is marked as results stays home (ignored files: %s)', async (withIgnored) => {
    const project = create({
      '.gitignore': '.sortie-*\nold/\n',
      '.sortieignore': '!/old/\n!/a/out/deep/x\n',
      ...empty('a/in', 'a/out/.sortie-results', 'a/out/deep/x', 'old/.sortie-results', 'old/x'),
    });
    expect(await project.chosen({ withIgnored })).toEqual(['.gitignore', '.sortieignore', 'a/in']);
    expect(await project.chosen({ withIgnored, folder: project.path('a/out') })).toContain('deep/x');
  });
});

test.each([
  ['https://example.org/ada/code.git', true],
  ['https://ada@example.org/code.git', true],
  ['ssh://git@example.org:22/code.git', true],
  ['https://ada:made-up@example.org/code.git', false],
  [`https://${'a1'.repeat(20)}@example.org/code.git`, false],
])('a whole folder is a working repository, whose remote %s travels: %s', async (address, travels) => {
  const project = new Project({ code: '1' }).commit();
  project.git('checkout', '-q', '-b', 'api-key');
  project.git('remote', 'add', 'origin', address);
  const cwd = project.unpack(await project.take(WHOLE));
  const status = execFileSync('git', ['status', '--short', '--branch'], { cwd, encoding: 'utf8' });
  expect([status, existsSync(join(cwd, '.git/config'))]).toEqual(['## api-key\n', travels]);
});

test('a long reflog stays home if it has the password of a pull', async () => {
  const project = new Project({ code: '1' }).commit();
  project.git('branch', 'other');
  const pull = 'pull https://ada:made-up@example.org/code.git: Fast-forward';
  appendFileSync(project.path('.git/logs/HEAD'), `${'commit: more\n'.repeat(10_000)}${pull}\n`);
  const paths = await project.chosen(WHOLE);
  expect(paths).toContain('.git/logs/refs/heads/other');
  expect(paths).not.toContain('.git/logs/HEAD');
});

test('.sortieignore keeps the .git of a whole folder home', async () => {
  expect(await new Project({ '.sortieignore': '.git\n' }).commit().chosen(WHOLE)).toEqual(['.sortieignore']);
});
