import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { snapshotCommit } from '../../../src/snapshot/commit-snapshot.ts';
import { changedTrackedFiles, packCommit, readGitState, refuseIfIncomplete } from '../../../src/snapshot/index.ts';
import { treeOf } from '../../support/tree.ts';
import { describeTree, LFS_POINTER, Project } from './project.ts';

const headOf = (project: Project) => project.git('rev-parse', 'HEAD');

function withSubmodule(): Project {
  const project = new Project().init();
  project.git('submodule', 'add', new Project({ a: '1' }).commit().folder, 'lib');
  return project.commit();
}

describe('readGitState', () => {
  test('gives the commit and the place in the repository', async () => {
    const project = new Project({ 'a/new\nline/c': '' }).commit();
    const commit = headOf(project);
    expect(await readGitState(project.folder)).toEqual({ commit, prefix: '' });
    expect(await readGitState(project.path('a/new\nline'))).toEqual({ commit, prefix: 'a/new\nline' });
  });

  test('gives nothing outside git, before the first commit, or without git', async () => {
    const project = new Project();
    expect(await readGitState(project.folder)).toBeUndefined();
    expect(await readGitState(project.init().folder)).toBeUndefined();
    project.commit();
    vi.stubEnv('PATH', project.scratch);
    expect(await readGitState(project.folder)).toBeUndefined();
  });
});

describe('changedTrackedFiles', () => {
  test('lists staged and unstaged changes, and leaves the index alone', async () => {
    const project = new Project({ touched: '', old: 'moves', 'sub/edited': '1', 'sub/gone': '' }).commit();
    project.git('mv', 'old', 'renamed');
    project.write({ 'sub/edited': '2', untracked: '' }).remove('sub/gone');
    utimesSync(project.path('touched'), 1e9, 1e9);
    const index = readFileSync(project.path('.git/index'));
    expect(await changedTrackedFiles(project.folder)).toEqual(['renamed', 'sub/edited', 'sub/gone']);
    expect(await changedTrackedFiles(project.path('sub'))).toEqual(['edited', 'gone']);
    expect(readFileSync(project.path('.git/index'))).toEqual(index);
  });

  test('F5: lists a submodule whose tracked files changed', async () => {
    const project = withSubmodule();
    expect(await changedTrackedFiles(project.write({ 'lib/untracked': '' }).folder)).toEqual([]);
    expect(await changedTrackedFiles(project.write({ 'lib/a': '2' }).folder)).toEqual(['lib']);
  });

  test('does not call a repository clean when git cannot read it', async () => {
    const project = new Project({ a: '' }).commit().write({ '.git/index': 'damaged' });
    await expect(changedTrackedFiles(project.folder)).rejects.toMatchObject({ kind: 'usage' });
  });
});

describe('packCommit', () => {
  async function send(project: Project, cluster: Project, known: string[] = []) {
    const destination = join(project.scratch, 'out/commit.pack');
    await refuseIfIncomplete(project.folder, headOf(project));
    const result = await packCommit(project.folder, headOf(project), known, destination);
    execFileSync('git', ['index-pack', '--stdin'], { cwd: cluster.folder, input: readFileSync(destination) });
    if (result.shallow) cluster.write({ '.git/shallow': result.shallow });
    cluster.git('checkout', '-q', headOf(project));
    cluster.git('fsck');
    expect(describeTree(cluster.folder)).toEqual(describeTree(project.folder));
    return result;
  }

  test('F5: sends unpushed commits, less what the cluster has', async () => {
    const [project, cluster] = [new Project({ big: randomBytes(50_000) }).commit(), new Project().init()];
    const first = headOf(project);
    expect(await send(project, cluster)).toMatchObject({ shallow: '' });
    const { bytes } = await send(project.write({ a: '' }).commit(), cluster, ['f'.repeat(40), 'noise', first]);
    expect(bytes).toBeLessThan(1000);
  });

  test('sends a shallow clone', async () => {
    const origin = new Project({ a: '1' }).commit().write({ a: '2' }).commit();
    const project = new Project();
    project.git('clone', '--depth=1', `file://${origin.folder}`, '.');
    expect(await send(project, new Project().init())).toMatchObject({ shallow: `${headOf(project)}\n` });
  });

  test.each([
    ['submodules: lib.', withSubmodule],
    ['LFS files: model.', () => new Project({ a: '\n'.repeat(130), model: LFS_POINTER }).commit()],
  ])('F5: refuses %s', async (message, create) => {
    await expect(send(create(), new Project().init())).rejects.toMatchObject({
      kind: 'usage',
      message: expect.stringContaining(message),
      hint: expect.stringContaining('--sync snapshot'),
    });
  });
});

test('a commit that is sent as a snapshot has the files marked for export as they are', async () => {
  const attributes = 'tests export-ignore\nversion export-subst\n';
  const files = { '.gitattributes': attributes, 'tests/a': 'a', version: '$Format:%H$' };
  const project = new Project(files).commit();
  const snapshot = await snapshotCommit(project.request(), { commit: project.git('rev-parse', 'HEAD'), prefix: '' });
  expect(treeOf(project.unpack(snapshot))).toEqual(files);
});
