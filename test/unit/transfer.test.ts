import { randomBytes } from 'node:crypto';
import {
  appendFileSync,
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, inject } from 'vitest';
import { transferWhatCan } from '../../src/engine/transfer/index.ts';
import { SortieError } from '../../src/errors.ts';
import { test } from '../support/folder.ts';
import { attributesOf, MIB, twoPlaces, uses, writeTree } from '../support/transfers.ts';
import { pathsIn, treeOf } from '../support/tree.ts';

const LARGE = randomBytes(20 * MIB + 5);
const ODD = [
  "-it's $(touch ran)/new\nline",
  'back\\slash',
  'bytes\udcff',
  `${'long'.repeat(50)}/${'é'.repeat(100)}`,
  '*',
  ' 0',
];
const isLarge = (path) => readFileSync(path).equals(LARGE);

/** Does something once, just before the first call that uses this function. */
function onceBefore(place, name, action) {
  let isDone = false;
  place.filter = (parts, { script }) => {
    if (!isDone && uses(script, name)) {
      isDone = true;
      action();
    }
    return parts;
  };
}

describe.for(inject('shells'))('under %s', (shell) => {
  test('gives files, links and folders their content, modes and times', async ({ folder, expect }) => {
    const { from, to, send } = twoPlaces(folder, shell);
    writeTree(from.path, {
      'ckpt/1/small': 'one',
      'ckpt/large': LARGE,
      empty: '',
      ...Object.fromEntries(ODD.map((name) => [name, name])),
    });
    mkdirSync(join(from.path, 'hollow/inner'), { recursive: true });
    symlinkSync('ckpt/1', join(from.path, 'latest'));
    symlinkSync('-no where\n', join(from.path, 'dangling'));
    const modes = {
      'ckpt/1/small': 0o444,
      'ckpt/large': 0o750,
      'ckpt/1': 0o700,
      ckpt: 0o775,
      empty: 0o666,
      hollow: 0o755,
    };
    for (const [at, [path, mode]] of Object.entries(modes).entries()) {
      chmodSync(join(from.path, path), mode);
      const time = 1e9 + at + (shell === 'busybox sh' ? 0 : 0.25);
      utimesSync(join(from.path, path), time, time);
    }
    const progress = [];
    const sent = await send({}, { onProgress: (each) => progress.push(each) });

    expect(sent).toMatchObject({ files: pathsIn(from.path), unchanged: 0 });
    expect(progress.at(-1)).toEqual({ step: 'transfer', bytes: sent.bytes, total: sent.bytes });
    expect(attributesOf(to.path, Object.keys(modes))).toEqual(attributesOf(from.path, Object.keys(modes)));
    expect(isLarge(join(to.path, 'ckpt/large'))).toBe(true);
    expect(readdirSync(to.path)).toEqual(readdirSync(from.path));
    expect(readdirSync(join(to.path, 'hollow'))).toEqual(['inner']);
    expect(await send()).toEqual({ files: [], bytes: 0, unchanged: sent.files.length });
    for (const { path } of [from, to]) rmSync(join(path, 'ckpt/large'));
    expect(treeOf(to.path)).toEqual(treeOf(from.path));
  });

  test('trusts no size and time, and hashes nothing that the journal vouches for', async ({ folder, expect }) => {
    const { from, to, send } = twoPlaces(folder, shell);
    const put = (place, files, time = 1e9) => {
      writeTree(place.path, files);
      for (const path of Object.keys(files)) utimesSync(join(place.path, path), time, time);
    };
    put(from, { differs: 'new', same: 'same', 'odd\n': 'new' });
    put(to, { differs: 'old', 'odd\n': 'old' });
    put(to, { same: 'same' }, 2e9);
    chmodSync(join(from.path, 'same'), 0o700);
    expect(await send()).toEqual({ files: ['differs', 'odd\n'], bytes: 6, unchanged: 1 });
    expect(attributesOf(to.path, ['same'])).toEqual(attributesOf(from.path, ['same']));

    from.calls.length = to.calls.length = 0;
    expect(await send()).toMatchObject({ unchanged: 3 });
    expect([from.calls.length, to.calls.length]).toEqual([1, 1]);
    put(from, { differs: 'NEW' });
    put(to, { same: 'SAME' });
    expect(await send()).toMatchObject({ files: ['differs', 'same'] });
    expect(treeOf(to.path)).toEqual(treeOf(from.path));
  });

  test('a mirror ends with nothing but what was asked for', async ({ folder, expect }) => {
    const { from, to, send } = twoPlaces(folder, shell);
    writeTree(from.path, { 'a/b': 'b', c: 'c', unasked: '' });
    writeTree(to.path, { 'c/deep/file': '', 'extra/file': '', '.sortie-partial/other/file': '' });
    writeTree(join(folder, 'outside'), { b: 'b' });
    symlinkSync(join(folder, 'outside'), join(to.path, 'a'));
    await send({ paths: ['a/b', 'c'], mirrors: true });
    expect([readdirSync(to.path), treeOf(to.path)]).toEqual([['a', 'c'], { 'a/b': 'b', c: 'c' }]);
    await send({ paths: [], mirrors: true });
    expect([readdirSync(to.path), treeOf(join(folder, 'outside'))]).toEqual([[], { b: 'b' }]);
  });

  test('goes on inside a large file after a cut, and shows nothing of it before', async ({ folder, expect }) => {
    const { from, to, send } = twoPlaces(folder, shell);
    writeTree(from.path, { large: LARGE });
    let [read, limit] = [0, 12 * MIB];
    from.filter = async function* (parts) {
      for await (const part of parts) {
        read += part.data?.length ?? 0;
        if (read > limit) throw new SortieError('unreachable', 'Lost from.');
        yield part;
      }
    };
    await expect(send()).rejects.toMatchObject({ kind: 'unreachable' });
    expect(readdirSync(to.path)).toEqual(['.sortie-partial']);
    [read, limit] = [0, 11 * MIB];
    await send();
    expect([isLarge(join(to.path, 'large')), readdirSync(to.path)]).toEqual([true, ['large']]);
  });

  test('starts a large file again if the part that was there is damaged', async ({ folder, expect }) => {
    const { from, to, send } = twoPlaces(folder, shell);
    writeTree(from.path, { large: LARGE });
    onceBefore(to, 'place', () => {
      throw new SortieError('unreachable', 'Lost to.');
    });
    await expect(send()).rejects.toThrow('Lost to');
    writeFileSync(join(to.path, pathsIn(to.path)[0]), 'wrong', { flag: 'r+' });
    await send();
    expect(isLarge(join(to.path, 'large'))).toBe(true);
  });

  test.for(['small', 'large'])(
    'puts no %s file in place that is damaged on the way',
    async (size, { folder, expect }) => {
      const { from, to, send } = twoPlaces(folder, shell);
      writeTree(from.path, { file: size === 'large' ? LARGE : 'whole' });
      writeTree(to.path, { file: 'earlier' });
      from.filter = async function* (parts) {
        let isFirst = true;
        for await (const part of parts) {
          if (isFirst && part.data) part.data[0] ^= 1;
          isFirst = false;
          yield part;
        }
      };
      await expect(send()).rejects.toThrow('file was not copied: it was damaged on the way');
      expect(treeOf(to.path)).toEqual({ file: 'earlier' });
    },
  );

  test.for([
    ['grows', 'small', (path) => appendFileSync(path, 'more'), 'it changed while'],
    ['is rewritten', 'small', (path) => writeFileSync(path, 'TWO'), 'it changed while'],
    ['vanishes', 'small', rmSync, 'it is no longer there'],
    ['shrinks', 'large', (path) => writeFileSync(path, 'less'), 'it changed while'],
    ['grows', 'large', (path) => appendFileSync(path, 'more'), 'it changed while'],
    ['vanishes', 'large', rmSync, 'it is no longer there'],
  ])('names a file that %s (%s), and brings the others', async ([, size, change, why], { folder, expect }) => {
    const { from, to, send } = twoPlaces(folder, shell);
    writeTree(from.path, { a: 'one', b: size === 'large' ? LARGE : 'two', c: 'six' });
    onceBefore(from, size === 'large' ? 'send_file' : 'send_batch', () => change(join(from.path, 'b')));
    await expect(send({ paths: ['a', 'b', 'c'] })).rejects.toThrow(`\nb was not copied: ${why}`);
    expect(treeOf(to.path)).toEqual({ a: 'one', c: 'six' });
  });

  test.for(['small', 'large'])('tells of a disk that takes no more of a %s file', async (size, { folder, expect }) => {
    const { from, to, send } = twoPlaces(folder, shell);
    writeTree(from.path, { file: size === 'large' ? LARGE : LARGE.subarray(0, 4 * MIB) });
    const { stream } = to.shell;
    to.shell.stream = (call) => stream({ ...call, script: `trap '' XFSZ; ulimit -f 1024\n${call.script}` });
    await expect(send()).rejects.toMatchObject({
      kind: 'cluster',
      message: expect.stringContaining(`to: cannot write to ${to.path}`),
    });
    expect(existsSync(join(to.path, 'file'))).toBe(false);
  });

  test('follows links if asked, but not round a loop', async ({ folder, expect }) => {
    const { from, to, contextWith } = twoPlaces(folder, shell);
    writeTree(from.path, { 'a/file': 'text' });
    for (const [name, text] of Object.entries({ 'a/up': '..', 'a/again': '.', self: 'self', b: 'a', gone: 'nowhere' }))
      symlinkSync(text, join(from.path, name));
    expect(await transferWhatCan(contextWith(), from, to, { followsLinks: true })).toMatchObject({ problems: [] });
    expect(treeOf(to.path)).toEqual({ 'a/file': 'text', 'b/file': 'text' });
  });
});

test('10,000 files take few calls', async ({ folder, expect }) => {
  const { from, to, send } = twoPlaces(folder, inject('shells')[0]);
  writeTree(from.path, Object.fromEntries(Array.from({ length: 10_000 }, (_, at) => [`${at % 20}/${at}`, `${at}`])));
  await send({ mirrors: true });
  expect(treeOf(to.path)).toEqual(treeOf(from.path));
  expect([from.calls.length, to.calls.length]).toEqual([3, 7]);
});

test('files that keep changing hold up no others, and a new hard link is no change', async ({ folder, expect }) => {
  const { from, to, send } = twoPlaces(folder, inject('shells')[0]);
  const names = Array.from({ length: 120 }, (_, at) => `file${at}`);
  writeTree(from.path, Object.fromEntries(names.map((name) => [name, name])));
  const changed = [];
  from.filter = (parts, { script }) => {
    if (!uses(script, 'send_batch')) return parts;
    linkSync(join(from.path, 'file119'), join(folder, `link${changed.length}`));
    changed.push(names[changed.length]);
    appendFileSync(join(from.path, changed.at(-1)), 'more');
    return parts;
  };
  await expect(send({ paths: names })).rejects.toThrow('file1 was not copied: it changed');
  expect(treeOf(to.path)).toEqual(Object.fromEntries(names.slice(2).map((name) => [name, name])));
});

test('writes nothing outside the target, whatever the source lists', async ({ folder, expect }) => {
  const { from, send } = twoPlaces(folder, inject('shells')[0]);
  const outside = join(folder, 'outside');
  writeTree(outside, { file: 'mine' });
  writeTree(from.path, { fine: 'fine', 'real/file': 'evil' });
  symlinkSync(outside, join(from.path, 'out'));
  await send();
  rmSync(join(from.path, 'out'));
  writeTree(from.path, { 'out/file': 'evil', 'out/deeper/new': 'evil' });
  const paths = [
    '../outside/file',
    'real/../../outside/file',
    `${outside}/file`,
    '.sortie-partial/x',
    '.SORTIE-PARTIAL',
  ];
  from.filter = async function* (parts) {
    for await (const part of parts) {
      yield part;
      if (part.mark?.[0] === 'listing')
        yield { data: Buffer.from(paths.map((path) => `8fff|4|1|1 1|${path}//\n`).join('')) };
    }
  };
  const untouched = attributesOf(outside, ['.', 'file']);
  await expect(send()).rejects.toThrow(/outside\/file was not copied: its path leaves the folder.*And 2 more/s);
  expect([readdirSync(outside), treeOf(outside), attributesOf(outside, ['.', 'file'])]).toEqual([
    ['file'],
    { file: 'mine' },
    untouched,
  ]);
});

test('two transfers to one target take turns, and the second says so', async ({ folder, expect }) => {
  const { from, to, send } = twoPlaces(folder, inject('shells')[0]);
  writeTree(from.path, { file: 'text' });
  const notes = [];
  const both = await Promise.all([send(), send({}, { onNote: (note) => notes.push(note) })]);
  expect(both.map(({ files }) => files)).toEqual([['file'], []]);
  expect(notes).toEqual([`Waiting for another transfer to ${to.path} on to.`]);
});

test('refuses a source that is missing, or lacks a path, and then removes nothing', async ({ folder, expect }) => {
  const { from, to, send } = twoPlaces(folder, inject('shells')[0]);
  writeTree(to.path, { kept: 'kept' });
  await expect(send({ mirrors: true })).rejects.toThrow(`from has no folder ${from.path}`);
  writeTree(from.path, {});
  await expect(send({ mirrors: true, paths: ['kept'] })).rejects.toThrow('kept was not copied: it is not there');
  expect(treeOf(to.path)).toEqual({ kept: 'kept' });
});
