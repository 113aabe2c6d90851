import { createHash } from 'node:crypto';
import { appendFileSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { download } from '../../src/engine/results/download.ts';
import { makeOutputDir } from '../../src/engine/results/output-dir.ts';
import { Misfit, OutputFolder } from '../../src/engine/results/output-folder.ts';
import { test } from '../support/folder.ts';
import { pathsIn, treeOf } from '../support/tree.ts';

const file = (path, more = {}) => ({
  path,
  isLink: false,
  bytes: 1,
  mode: 0o644,
  modifiedSeconds: 1,
  stamp: 'a',
  ...more,
});

function open(folder) {
  const record = { id: 'job', project: folder, spec: {} };
  const dir = makeOutputDir(record);
  const outputs = new OutputFolder(join(folder, 'state'), record);
  return {
    dir,
    outputs,
    put: (path) => outputs.write(file(path), Buffer.from('x')),
    link: (path, target) => outputs.write(file(path, { isLink: true }), Buffer.from(target)),
  };
}

test('has no place for a path that leaves it', ({ folder, expect }) => {
  const bad = ['../x', '/x', 'a/../../x', 'a//b', './x', ''];
  const misfits = open(folder).outputs.misfits([...bad, '..a', 'a/sortie.log'].map((path) => file(path)));
  expect([...misfits.keys()].map(({ path }) => path)).toEqual(bad);
});

test('numbers names that clash, the same way in every pull', ({ folder, expect }) => {
  const { dir, outputs, put } = open(folder);
  // This is how a disk that ignores case shows itself.
  appendFileSync(join(dir, '../.GITIGNORE'), '');
  const paths = ['a', 'A', 'Sortie.log', 'a.2'];
  outputs.renameClashes(paths.map((path) => file(path)));
  for (const path of paths) put(path);
  expect(pathsIn(dir)).toEqual(['A.2', 'Sortie.log.2', 'a', 'a.2.2']);

  const later = open(folder).outputs;
  later.renameClashes(['sortie.log/x', 'A'].map((path) => file(path)));
  expect([later.placeOf('A'), later.hasIntact(file('A')), later.placeOf('sortie.log/x')]).toEqual([
    'A.2',
    true,
    'sortie.log.3/x',
  ]);
});

test('makes only links that stay inside', ({ folder, expect }) => {
  const { dir, link } = open(folder);
  link('a/up', '..');
  for (const target of ['/etc', '../..', './.././../x', 'up/..']) link('a/bad', target);
  expect(treeOf(dir)).toEqual({ 'a/up': '-> ..' });
});

test('never writes through a link', ({ folder, expect }) => {
  const { dir, put } = open(folder);
  const outside = join(folder, 'outside');
  mkdirSync(outside);
  symlinkSync(outside, join(dir, 'folder'));
  symlinkSync(join(outside, 'x'), join(dir, 'file'));
  expect(() => put('folder/deep/x')).toThrow(Misfit);
  put('file');
  expect([pathsIn(outside), treeOf(dir).file]).toEqual([[], 'x']);
});

test('refuses one name that the disk cannot take, and goes on', ({ folder, expect }) => {
  const { dir, outputs, put } = open(folder);
  const long = 'n'.repeat(300);
  put('a/b');
  for (const path of ['a', 'a/b/c', long, `${long}/x`]) expect(() => put(path)).toThrow(Misfit);
  outputs.tidy();
  expect(pathsIn(join(dir, '..'))).toEqual(['.gitignore', 'job/a/b']);
});

test('remembers which version came home, past a torn journal line', ({ folder, expect }) => {
  open(folder).put('a');
  appendFileSync(join(folder, 'state/pulled/job.jsonl'), '\n["tor');
  open(folder).put('b');
  const { outputs } = open(folder);
  expect([file('a'), file('b'), file('a', { stamp: 'b' })].map((each) => outputs.has(each))).toEqual([
    true,
    true,
    false,
  ]);
});

test('F8: a broken download shows no file, and resumes where it broke', async ({ folder, expect }) => {
  const { dir, outputs } = open(folder);
  const content = Buffer.from('0123456789');
  const offsets = [];
  const cluster = {
    readSmall: async () => new Map(),
    async *readLarge(_, offset) {
      offsets.push(offset);
      yield { data: content.subarray(offset, offset + 6) };
      if (offset === 0) throw new Error('cut');
      yield { digest: createHash('sha256').update(content).digest('hex') };
    },
  };
  const fetch = () => download(cluster, [file('model', { bytes: content.length })], outputs, {});
  await expect(fetch()).rejects.toThrow('cut');
  expect(pathsIn(dir)).toEqual([]);
  expect((await fetch()).size).toBe(0);
  expect([offsets, treeOf(dir)]).toEqual([[0, 6], { model: '0123456789' }]);
});
