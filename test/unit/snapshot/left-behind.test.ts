import { mkdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { describeTree, Project } from './project.ts';

const empty = (...names: string[]) => Object.fromEntries(names.map((name) => [name, '']));

describe.each(['in git', 'outside git'])('%s', (place) => {
  const create = (files: Record<string, string>) =>
    place === 'in git' ? new Project(files).init() : new Project(files);

  test('one line tells what git keeps home, without caches and environments', async () => {
    const project = create({
      '.gitignore': 'local.yaml\ndata/\n*.pt\n__pycache__\n.venv\nmyenv\n*.egg-info\n.DS_Store\n.env\n',
      '.sortieignore': 'notes/',
      ...empty('a.py', 'conf/local.yaml', 'data/x/y', 'notes/a', 'src/__pycache__/a.pyc', '.venv/bin/python', '.env'),
      ...empty('myenv/pyvenv.cfg', 'a.egg-info/x', '.DS_Store', 'sortie-runs/j/log', 'ckpt/last.json'),
      ...empty(...Array.from({ length: 40 }, (_, at) => `ckpt/${at}.pt`)),
    });
    const { leftBehind } = await project.take();
    expect(project.notes).toEqual([
      'Credentials stay home: .env. To send one, add !NAME to .sortieignore.',
      'Not sent, as git ignores them: data/, ckpt/*, conf/local.yaml. To send one, add !/PATH to .sortieignore.',
    ]);
    expect(leftBehind).toContainEqual({ path: 'notes/', reason: 'sortieignore' });
  });

  test('a dataset that git ignores file by file is told as one, and an empty folder beside it travels', async () => {
    const project = create({
      '.gitignore': '*.jpg',
      ...empty(...Array.from({ length: 3100 }, (_, at) => `data/${at}.jpg`)),
    });
    mkdirSync(project.path('logs'));
    const snapshot = await project.take();
    expect(snapshot.leftBehind).toEqual([{ path: 'data/*', reason: 'git' }]);
    expect(describeTree(project.unpack(snapshot))).toMatchObject({ data: 'folder', logs: 'folder' });
  });

  test('empty folders travel, and so do those whose files all stay home', async () => {
    const project = create({
      '.gitignore': 'out/\ndata/\n*.log\n',
      '.sortieignore': 'private/',
      ...empty('old/a.log', 'data/x', ':odd/a.log', 'src/a.py'),
    });
    for (const folder of ['logs', 'a/b/c', 'out', 'src/plots', 'private/x', 'src/__pycache__'])
      mkdirSync(project.path(folder), { recursive: true });
    const snapshot = await project.take();
    const tree = describeTree(project.unpack(snapshot));
    const folders = Object.keys(tree).filter((path) => tree[path] === 'folder');
    expect([folders.sort(), snapshot.files]).toEqual([[':odd', 'a/b/c', 'logs', 'old', 'out', 'src/plots'], 3]);
    expect((await project.write({ 'old/b.log': '' }).take()).packs).toEqual(snapshot.packs);
  });

  test.each([
    ['local.yaml', 'git ignores it', '!/local.yaml'],
    ['data/a[1].csv', 'git ignores it', '!/data/a\\[1].csv'],
    ['notes/a', '.sortieignore excludes it', '!/notes/a'],
    ['.aws/credentials', 'looks like a credential', '!/.aws/credentials'],
    ['alias.yaml', 'but local.yaml is not sent', '!/local.yaml'],
  ])('a job that needs %s is refused, with a fix that works', async (path, cause, line) => {
    const project = create({
      '.gitignore': 'local.yaml\ndata/',
      '.sortieignore': 'notes/',
      ...empty('local.yaml', 'data/a[1].csv', 'notes/a', '.aws/credentials'),
    });
    project.link('alias.yaml', 'local.yaml');
    await expect(project.take({ needed: [path] })).rejects.toMatchObject({
      kind: 'usage',
      message: expect.stringContaining(cause),
      hint: expect.stringContaining(`the line ${line} at`),
    });
    expect(await project.write({ '.sortieignore': `notes/\n${line}` }).chosen({ needed: [path] })).toContain(path);
  });

  test('so is one that needs results, or a file beside the project', async () => {
    const project = create(empty('sortie-runs/j/model.pt', '../beside'));
    project.link('link', '../beside');
    await expect(project.take({ needed: ['sortie-runs/j/model.pt'] })).rejects.toThrow('is never sent');
    await expect(project.take({ needed: ['link'] })).rejects.toThrow('but ../beside lies outside the project');
  });

  test("a folder, a file that is not here and an environment's program are not refused", async () => {
    const project = create({ '.gitignore': 'out\n.venv', ...empty('out/a', '.venv/bin/python') });
    project.link('scratch', project.path('out'));
    const needed = ['out', 'out/new', '.venv/bin/python', 'scratch/a', '.gitignore/x', '..'];
    expect(await project.chosen({ needed })).toEqual(['.gitignore', 'scratch']);
  });
});

describe('a snapshot counts as edited', () => {
  const committed = () =>
    new Project({ '.gitignore': '*.log', '.sortieignore': 'notes', a: '', notes: '', 'sub/b': '' }).commit();

  test.each<[string, (project: Project) => unknown]>([
    ['a change', (project) => project.write({ a: '1' })],
    ['a staged change', (project) => project.write({ a: '1' }).git('add', 'a')],
    ['a new file', (project) => project.write({ c: '' })],
    ['a deletion', (project) => project.remove('sub')],
    ['a staged deletion', (project) => project.git('rm', 'a')],
  ])('after %s', async (_, edit) => {
    const project = committed();
    edit(project);
    expect([(await project.take()).isEdited, (await project.take({ withIgnored: true })).isEdited]).toEqual([
      true,
      true,
    ]);
  });

  test('after a change in a submodule', async () => {
    const project = committed();
    project.git('submodule', 'add', committed().folder, 'lib');
    expect((await project.commit().take()).isEdited).toBeUndefined();
    expect((await project.write({ 'lib/a': '1' }).take()).isEdited).toBe(true);
  });

  test('but not for what stays home, was only touched, or lies outside the project', async () => {
    const project = committed().write({ a: '', notes: '1', 'x.log': '', id_rsa: '', 'sortie-runs/j/log': '' });
    expect((await project.take()).isEdited).toBeUndefined();
    project.write({ a: '1' }).git('add', 'a');
    expect((await project.take({ folder: project.path('sub') })).isEdited).toBeUndefined();
  });
});
