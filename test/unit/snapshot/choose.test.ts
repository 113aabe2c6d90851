import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { previewSnapshot } from '../../../src/snapshot/index.ts';
import { LFS_POINTER, Project } from './project.ts';

describe.each(['in git', 'outside git'])('%s', (place) => {
  const create = (files: Record<string, string | Buffer>) =>
    place === 'in git' ? new Project(files).init() : new Project(files);
  const empty = (...names: string[]) => Object.fromEntries(names.map((name) => [name, '']));
  const chosenBy = async (gitignore: string, sortieignore: string | Buffer, ...names: string[]) => {
    const paths = await create({ '.gitignore': gitignore, '.sortieignore': sortieignore, ...empty(...names) }).chosen();
    return paths.filter((path) => !path.endsWith('ignore'));
  };

  test('nested .gitignore files are honoured', async () => {
    const project = create({
      '.gitignore': '*.log\n/build/\n',
      'a/.gitignore': '!keep.log\n/local\n',
      ...empty('x.log', 'build/x', 'a/build/x', 'a/keep.log', 'a/local', 'a/b/local'),
    });
    expect(await project.chosen()).toEqual(['.gitignore', 'a/.gitignore', 'a/b/local', 'a/build/x', 'a/keep.log']);
  });

  test('F6: .env, sortie-runs, env files, links and the state folder stay home', async () => {
    const project = create(empty('run.sh', '.env', 'a/.env', 'a/sortie-runs/x/log', 'prod.env', 'data/x', 'state/y'));
    const exclude = [project.path('prod.env'), project.path('data'), '/elsewhere', project.scratch];
    expect(await project.chosen({ exclude, home: project.path('state') })).toEqual(['run.sh']);
  });

  test('F6: an env file stays home when it is named through a symlink', async () => {
    const project = create(empty('run.sh', 'keys/prod', 'other'));
    project.link('prod.env', 'keys/prod');
    symlinkSync(project.folder, join(project.scratch, 'alias'));
    const exclude = [project.path('prod.env'), join(project.scratch, 'alias/other')];
    expect(await project.chosen({ exclude })).toEqual(['run.sh']);
  });

  test('F6: .sortieignore adds an ignored config, also from inside an ignored folder', async () => {
    const names = ['conf/local.yaml', 'data/small/a.csv', 'data/small/a.bin', 'data/big/a.csv', 'out/a/b'];
    const chosen = await chosenBy('local.yaml\ndata/\nout\n', '!local.yaml\n!data/small/*.csv\n!out/\n', ...names);
    expect(chosen).toEqual(['conf/local.yaml', 'data/small/a.csv', 'out/a/b']);
  });

  test('F6: .env travels only when it is asked for by name', async () => {
    expect(await chosenBy('conf\n', '!conf/**\n!*\n', '.env', 'conf/.env', 'conf/a')).toEqual(['conf/a']);
    expect(await chosenBy('.env\n', '!.env\n', '.env', 'conf/.env')).toEqual(['.env', 'conf/.env']);
  });

  test('a ! pattern enters an ignored folder only if it has a slash', async () => {
    expect(await chosenBy('venv/\n', '!*.py\n', 'venv/a.py')).toEqual([]);
    expect(await chosenBy('venv/\n', '!**/*.py\n', 'venv/lib/a.py', 'venv/b.so')).toEqual(['venv/lib/a.py']);
  });

  test('the last match in .sortieignore wins', async () => {
    expect(await chosenBy('', 'data/\n!data/a\n', 'data/a', 'data/b')).toEqual(['data/a']);
    expect(await chosenBy('', '!data/a\ndata/\n', 'data/a', 'data/b')).toEqual([]);
    expect(await chosenBy('data\n', '!data/\n*.tmp\n', 'data/a', 'data/b.tmp')).toEqual(['data/a']);
    expect(await chosenBy('', '*\n!*/\n!*.py\n', 'a/b.py', 'a/c.txt')).toEqual(['a/b.py']);
  });

  test('nothing can add .git or an excluded file', async () => {
    const project = create({ '.sortieignore': '!**\n!.git/**\n!secret\n', secret: '' });
    expect(await project.chosen({ exclude: [project.path('secret')] })).toEqual(['.sortieignore']);
  });

  test.each([
    ['a BOM', Buffer.from('\ufeffa\r\nb\r\n')],
    ['CR alone', Buffer.from('a\rb\r')],
    ['UTF-16 LE', Buffer.from('\ufeffa\r\nb\r\n', 'utf16le')],
    ['UTF-16 BE', Buffer.from('\ufeffa\r\nb\r\n', 'utf16le').swap16()],
  ])('.sortieignore may be saved with other line ends: %s', async (_, content) => {
    expect(await chosenBy('', content, 'a', 'b', 'c')).toEqual(['c']);
  });

  test.each([
    ['huge', (path) => truncateSync(path, 8 * 1024 ** 3), 'larger than 1 MiB'],
    ['too long', (path) => writeFileSync(path, 'a\n'.repeat(20_001)), 'over 20000 lines'],
    ['a pipe', (path) => execFileSync('sh', ['-c', 'rm "$0"; mkfifo "$0"', path]), 'a pipe that nothing writes to'],
    ['/dev/zero', (path) => execFileSync('ln', ['-sf', '/dev/zero', path]), 'larger than 1 MiB'],
  ])('a .sortieignore that is %s is refused', async (_, spoil, cause) => {
    const project = create(empty('.sortieignore'));
    spoil(project.path('.sortieignore'));
    await expect(project.take()).rejects.toMatchObject({ kind: 'usage', message: expect.stringContaining(cause) });
  });

  test('a pipe is skipped', async () => {
    const project = create(empty('a'));
    execFileSync('mkfifo', [project.path('pipe')]);
    expect(await project.chosen()).toEqual(['a']);
  });

  test('symlinks that leave the folder get a warning', async () => {
    const project = create(empty('a/b'));
    project.link('a/inside', '../a/b');
    project.link('a/outside', '../..');
    project.link('absolute', project.scratch);
    expect(await project.chosen()).toEqual(['a/b', 'a/inside', 'a/outside', 'absolute']);
    expect(project.notes).toEqual([expect.stringContaining('their targets: a/outside, absolute.')]);
  });

  test('F5: an LFS pointer gets a warning on every snapshot', async () => {
    const project = create({ 'model.bin': LFS_POINTER, other: 'x'.repeat(LFS_POINTER.length) });
    await project.take();
    await project.take();
    expect(project.notes).toEqual(Array(2).fill(expect.stringMatching(/LFS.*: model\.bin\. Run `git lfs pull`/)));
  });

  test('F6: a large unignored virtual environment gets a warning', async () => {
    const project = create({
      'env/pyvenv.cfg': '',
      'env/torch.so': Buffer.alloc(11 * 1024 ** 2),
      'tiny/pyvenv.cfg': '',
    });
    await project.chosen();
    expect(project.notes).toEqual([expect.stringContaining('virtual environment, env/ (11 MiB)')]);
  });

  test('F6: the preview tells what would be sent, and writes nothing', async () => {
    const project = create({ 'src/data/a': 'x'.repeat(900), 'src/b': 'x', c: 'x'.repeat(50) });
    expect(await previewSnapshot(project.request())).toEqual({
      files: 3,
      bytes: 951,
      paths: ['c', 'src/b', 'src/data/a'],
      emptyFolders: [],
      leftBehind: [],
      largest: [
        { path: 'src/data/', bytes: 900 },
        { path: 'c', bytes: 50 },
      ],
    });
    expect(existsSync(project.home)).toBe(false);
  });

  test('F6: an upload over a limit is refused, naming the largest folders and the fixes', async () => {
    const project = create({ 'heavy/a': 'x'.repeat(2048), ...empty('many/a', 'many/b') });
    const { limits } = project.request();
    await expect(project.take({ limits: { ...limits, uploadBytes: 1024 } })).rejects.toMatchObject({
      kind: 'usage',
      message: expect.stringMatching(/limit of 1 KiB.*\n +2 KiB {2}heavy\/ \(1 file\)/),
      hint: expect.stringMatching(/\.sortieignore.*links.*max_upload\./),
    });
    await expect(project.take({ limits: { ...limits, uploadFiles: 2 } })).rejects.toMatchObject({
      message: expect.stringMatching(/limit of 2 files.*\n.*many\/ \(2 files\)/),
      hint: expect.stringContaining('max_upload_files'),
    });
    expect(existsSync(project.home)).toBe(false);
    expect((await project.take({ limits: { ...limits, uploadBytes: 2048, uploadFiles: 3 } })).files).toBe(3);
  });

  test.skipIf(process.getuid?.() === 0).each(['locked', 'locked/a'])(
    'unreadable %s is refused by name',
    async (name) => {
      const project = create(empty('locked/a'));
      chmodSync(project.path(name), 0);
      const refusal = { kind: 'usage', message: `Cannot read ${name}: permission denied.` };
      await expect(project.take()).rejects.toMatchObject(refusal);
      await expect(project.chosen()).rejects.toMatchObject(refusal);
      expect(await project.write({ '.sortieignore': name }).chosen()).toEqual(['.sortieignore']);
      chmodSync(project.path(name), 0o700);
    },
  );
});

describe('repositories', () => {
  test('tracked files travel though ignored, and deleted ones do not', async () => {
    const project = new Project({ 'a.log': '', gone: '' }).commit().write({ '.gitignore': '*.log', 'b.log': '' });
    project.remove('gone');
    expect(await project.chosen()).toEqual(['.gitignore', 'a.log']);
  });

  test('a tracked folder that became an ignored symlink is not followed', async () => {
    const project = new Project({ 'data/a': '', '../elsewhere/a': '' }).commit().write({ '.gitignore': 'data' });
    project.remove('data');
    project.link('data', '../elsewhere');
    expect(await project.chosen()).toEqual(['.gitignore']);
  });

  test('F5: nested submodules and repositories travel as they are on disk', async () => {
    const inner = new Project({ 'inner.py': '' }).commit();
    const library = new Project({ 'lib.py': '', '.gitignore': '*.o' }).init();
    library.git('submodule', 'add', inner.folder, 'inner');
    const project = new Project({ 'clone/c.py': '', 'clone/private': '' }).init();
    project.git('submodule', 'add', library.commit().folder, 'lib');
    project.git('submodule', 'update', '--init', '--recursive');
    project.git('init', 'clone');
    project.write({ 'lib/new.py': '', 'lib/a.o': '', 'lib/b.o': '', 'clone/.git/info/exclude': 'private' });
    project.write({ '.sortieignore': '.git*\n.sortieignore\n!lib/b.o' });
    expect(await project.chosen()).toEqual(['clone/c.py', 'lib/b.o', 'lib/inner/inner.py', 'lib/lib.py', 'lib/new.py']);
    expect(project.notes).toEqual([expect.stringContaining('git ignores them: clone/private, lib/a.o.')]);
  });

  test('F5: an uninitialised submodule gets a warning, and files copied into it travel', async () => {
    const project = new Project().init();
    project.git('submodule', 'add', new Project({ a: '' }).commit().folder, 'lib');
    project.commit().git('submodule', 'deinit', 'lib');
    expect(await project.chosen()).toEqual(['.gitmodules']);
    expect(project.notes).toEqual([expect.stringMatching(/empty.*: lib\. Run `git submodule update/)]);
    expect(await project.write({ 'lib/copied': '' }).chosen()).toEqual(['.gitmodules', 'lib/copied']);
    expect(await project.chosen({ folder: project.path('lib') })).toEqual(['copied']);
  });

  test('F5: a linked worktree travels without its .git file', async () => {
    const project = new Project({ a: '' }).commit();
    project.git('worktree', 'add', '../linked');
    project.write({ '../linked/b': '', '../linked/private': '', '.git/info/exclude': 'private' });
    expect(await project.chosen({ folder: project.path('../linked') })).toEqual(['a', 'b']);
  });

  test("a subfolder obeys the repository's rules", async () => {
    const project = new Project({
      '.gitignore': '*.log',
      'sub/a': '',
      'sub/b.log': '',
      'only/logs/c.log': '',
    }).commit();
    expect(await project.chosen({ folder: project.path('sub') })).toEqual(['a']);
    expect(await project.chosen({ folder: project.path('only/logs') })).toEqual([]);
    project.write({ 'only/logs/.sortieignore': '!c.log', '.git/info/exclude': '.sortieignore' });
    expect(await project.chosen({ folder: project.path('only/logs') })).toEqual(['c.log']);
  });

  test.each(['*', 'work/', '/work/*'])('a folder that its repository ignores with %s is walked', async (pattern) => {
    const project = new Project({ '.gitignore': pattern, 'work/x/.gitignore': 'b', 'work/x/a': '', 'work/x/b': '' });
    expect(await project.init().chosen({ folder: project.path('work/x') })).toEqual(['.gitignore', 'a']);
  });

  test('a sparse checkout gives what is on disk', async () => {
    const project = new Project({ 'in/a': '', 'out/b': '' }).commit();
    project.git('sparse-checkout', 'set', 'in');
    expect(await project.chosen()).toEqual(['in/a']);
  });

  test('a file in conflict is chosen once', async () => {
    const project = new Project({ a: '1' }).commit().write({ a: '2' }).commit().write({ a: '3' }).commit();
    expect(() => project.git('revert', 'HEAD~')).toThrow();
    expect(await project.chosen()).toEqual(['a']);
  });

  test("a hook's variables do not mislead", async () => {
    const other = new Project({ b: '' }).commit();
    const project = new Project({ 'a.log': '' }).commit().write({ '.git/info/exclude': '*.log' });
    vi.stubEnv('GIT_DIR', other.path('.git'));
    vi.stubEnv('GIT_WORK_TREE', other.folder);
    vi.stubEnv('GIT_INDEX_FILE', other.path('.git/index'));
    expect(await project.chosen()).toEqual(['a.log']);
  });

  test('a repository that git refuses is walked, with a warning', async () => {
    const project = new Project({ '.gitignore': 'b', a: '', b: '' }).init();
    vi.stubEnv('GIT_TEST_ASSUME_DIFFERENT_OWNER', '1');
    expect(await project.chosen()).toEqual(['.gitignore', 'a']);
    expect(project.notes).toEqual([expect.stringContaining('dubious ownership'), expect.stringContaining('them: b.')]);
  });

  test('without git a repository is walked', async () => {
    const project = new Project({ '.gitignore': 'b', a: '', b: '' }).init();
    mkdirSync(join(project.scratch, 'bin'));
    vi.stubEnv('PATH', join(project.scratch, 'bin'));
    expect(await project.chosen()).toEqual(['.gitignore', 'a']);
  });
});
