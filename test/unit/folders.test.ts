import { mkdirSync, mkdtempSync, rmdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { makeFolder, makePrivateFolder } from '../../src/system/folders.ts';

vi.mock('node:fs', { spy: true });

function scratch() {
  const root = mkdtempSync(join(tmpdir(), 'sortie-folders-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  return root;
}

test('makes the missing parents with the same mode, also behind a link, and accepts a folder that is there', () => {
  const root = scratch();
  symlinkSync(root, join(root, 'link'));
  for (const _ of [1, 2]) makePrivateFolder(join(root, 'link/a/b'));
  expect(['a', 'a/b'].map((path) => statSync(join(root, path)).mode & 0o777)).toEqual([0o700, 0o700]);
});

test('fails where a file is in the way, or where no folder can be made', () => {
  const file = join(scratch(), 'file');
  writeFileSync(file, '');
  expect(() => makeFolder(file)).toThrow('EEXIST');
  expect(() => makeFolder(join(file, 'a'))).toThrow(/ENOTDIR|EEXIST/);
  expect(() => makeFolder('/proc/sortie/a')).toThrow('ENOENT');
});

test('goes on if another process removes the empty parent', () => {
  const parent = join(scratch(), 'parent');
  mkdirSync(parent);
  vi.mocked(mkdirSync).mockImplementationOnce((path) => {
    rmdirSync(parent);
    mkdirSync(path);
  });
  makeFolder(join(parent, 'own'));
  expect(statSync(join(parent, 'own')).isDirectory()).toBe(true);
});
