import { createHash } from 'node:crypto';
import { appendFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { download } from '../../src/engine/results/download.ts';
import { lagWindow } from '../../src/engine/results/lag.ts';
import { makeOutputDir } from '../../src/engine/results/output-dir.ts';
import { OutputFolder } from '../../src/engine/results/output-folder.ts';
import { Misfit } from '../../src/engine/results/placing.ts';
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

test('numbers names that clash, the same way in every pull', async ({ folder, expect }) => {
  const { dir, outputs, put } = open(folder);
  // This is how a disk that ignores case shows itself.
  appendFileSync(join(dir, '../.GITIGNORE'), '');
  const paths = ['a', 'A', 'Sortie.log', 'a.2'];
  outputs.renameClashes(paths.map((path) => file(path)));
  for (const path of paths) put(path);
  await outputs.save();
  expect(pathsIn(dir)).toEqual(['A.2', 'Sortie.log.2', 'a', 'a.2.2']);

  const later = open(folder).outputs;
  later.renameClashes(['sortie.log/x', 'A'].map((path) => file(path)));
  expect([later.placeOf('A'), later.has(file('A')), later.placeOf('sortie.log/x')]).toEqual([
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

test('remembers which version came home, past a torn journal line', async ({ folder, expect }) => {
  for (const path of ['a', 'b']) {
    const { outputs, put } = open(folder);
    put(path);
    await outputs.save();
    appendFileSync(join(folder, 'state/pulled/job.jsonl'), '\n["tor');
  }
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

test('two downloads of one file that overlap both give it whole', async ({ folder, expect }) => {
  const { dir, outputs } = open(folder);
  const content = Buffer.from('0123456789');
  const model = file('model', { bytes: content.length });
  // What a pull that is stopped, and still alive, has fetched so far.
  const theirs = outputs.partialPath(model).replace(/\d+$/, String(process.ppid));
  writeFileSync(theirs, '012');
  const cluster = {
    readSmall: async () => new Map(),
    async *readLarge(_, offset) {
      yield { data: content.subarray(offset, 6) };
      appendFileSync(theirs, '345');
      yield { data: content.subarray(6) };
      yield { digest: createHash('sha256').update(content).digest('hex') };
    },
  };
  expect((await download(cluster, [model], outputs, {})).size).toBe(0);
  expect([treeOf(dir), readFileSync(theirs, 'utf8')]).toEqual([{ model: '0123456789' }, '012345']);
});

test('a clock that is an hour behind does not lengthen the wait for a lagging disk', async ({ expect }) => {
  const record = { spec: {}, status: { endedAt: new Date(Date.now() + 3_600_000).toISOString() } };
  const mayStillLag = lagWindow({ supports: { lagSeconds: 0.05 } }, record);
  await setTimeout(100);
  expect([mayStillLag(), lagWindow({ supports: { lagSeconds: 3600 } }, record)()]).toEqual([false, true]);
});
