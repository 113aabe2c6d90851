import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { Header } from 'tar';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Progress } from '../../../src/model/progress.ts';
import type { Pack, Snapshot } from '../../../src/model/spec.ts';
import { ChainCache } from '../../../src/snapshot/chain-cache.ts';
import { isRacy } from '../../../src/snapshot/content.ts';
import { packPath, takeSnapshot } from '../../../src/snapshot/index.ts';
import { tarHeader } from '../../../src/snapshot/tar.ts';
import { describeTree, kindsOf, NOT_UTF8, Project } from './project.ts';

const MIB = 1024 ** 2;
/** Enough unchanged bytes that small edits become layers, and not a new base. */
const BALLAST = { ballast: Buffer.alloc(100_000) };

function lastPackOf(project: Project, { packs }: Snapshot): string {
  return packPath(project.home, packs.at(-1) as Pack);
}

describe('a pack', () => {
  test('is not made for an empty folder', async () => {
    expect(await new Project().take()).toEqual({ packs: [], files: 0, bytes: 0 });
  });

  test.each(['in git', 'outside git'])('keeps names, links and run bits %s', async (place) => {
    const long = ['n'.repeat(99), 'n'.repeat(100), 'n'.repeat(101), `${'é'.repeat(100)}/${'d'.repeat(200)}/f`];
    const names = ['a b', `"it's"`, 'new\nline', '-rf', 'back\\slash', '😀', `${NOT_UTF8}/${NOT_UTF8}`, ...long];
    const project = new Project({ ...BALLAST, ...Object.fromEntries(names.map((name) => [name, name])) });
    fs.chmodSync(project.path('a b'), 0o755);
    project.link('l'.repeat(150), `${'t'.repeat(150)}/${NOT_UTF8}`);
    if (place === 'in git') project.commit();
    project.expectToEqualFolder(await project.take());
    for (const name of names) project.remove(name);
    project.expectToEqualFolder(await project.take());
  });

  test('keeps past times, and brings recent and future ones two seconds back', async () => {
    const project = new Project({ past: '', now: '', future: '' });
    fs.utimesSync(project.path('past'), 1e9, 1e9);
    fs.utimesSync(project.path('future'), 4e9, 4e9);
    const job = project.unpack(await project.take());
    const mtimeOf = (name: string) => fs.statSync(join(job, name)).mtimeMs;
    expect(mtimeOf('past')).toBe(1e12);
    expect(Math.max(mtimeOf('now'), mtimeOf('future'))).toBeLessThanOrEqual(Date.now() - 2000);
  });

  test('is a plain tar above 16 MiB, and reports progress', async () => {
    const project = new Project({ big: randomBytes(17 * MIB + 1), small: 'x' });
    const progress: Progress[] = [];
    const snapshot = await takeSnapshot(project.request(), { onProgress: (step) => progress.push(step) });
    expect(kindsOf(snapshot)).toEqual(['tar']);
    expect(progress.length).toBeGreaterThan(2);
    expect(progress.at(-1)).toEqual({ step: 'pack', bytes: snapshot.bytes, total: 17 * MIB + 2 });
    project.expectToEqualFolder(snapshot);
  });

  test.each([8 ** 11 - 1, 8 ** 11, 2 ** 40 + 1])('can describe a file of %d bytes', (size) => {
    const header = new Header(tarHeader({ path: 'a', mode: 0o644, mtimeSeconds: 1, size }));
    expect(header).toMatchObject({ cksumValid: true, size, uid: 0, gid: 0 });
  });
});

describe('a later snapshot', () => {
  test('of an unchanged folder is the same, and writes nothing', async () => {
    const project = new Project({ a: '1' });
    const first = await project.take();
    const listHome = () => execFileSync('ls', ['-liAR', project.home], { encoding: 'utf8' });
    const before = listHome();
    expect(await project.take()).toEqual(first);
    expect(listHome()).toBe(before);
  });

  test('F7: holds only what changed, and leaves the earlier one as it was', async () => {
    const project = new Project({ ...BALLAST, a: '1', 'gone/deep/b': '' });
    const [first, firstTree] = [await project.take(), describeTree(project.folder)];
    project.write({ a: '2' }).remove('gone');
    const second = await project.take();
    expect(kindsOf(second)).toEqual(['tgz', 'del', 'tgz']);
    expect(fs.readFileSync(packPath(project.home, second.packs[1] as Pack), 'utf8')).toBe('gone\0');
    expect(execFileSync('tar', ['-tzf', lastPackOf(project, second)], { encoding: 'utf8' })).toBe('a\n');
    project.expectToEqualFolder(second);
    expect(describeTree(project.unpack(first))).toEqual(firstTree);
  });

  test('sees an edit that keeps the size and the mtime', async () => {
    const project = new Project({ a: '1' });
    fs.utimesSync(project.path('a'), 1e9, 1e9);
    await project.take();
    fs.utimesSync(project.write({ a: '2' }).path('a'), 1e9, 1e9);
    project.expectToEqualFolder(await project.take());
  });

  test('sees an edit made in the same tick as the one that was packed', async () => {
    const project = new Project({ a: '1' });
    await project.take();
    const cache = new ChainCache(project.home, project.folder);
    const { size, mtimeMs, ctimeMs } = fs.lstatSync(project.write({ a: '2' }).path('a'));
    const files = cache
      .read()
      .files.map((file) => ({ ...file, size, mtimeMs, ctimeMs, digest: 'of the first content' }));
    cache.write({ ...cache.read(), files });
    project.expectToEqualFolder(await project.take());
  });

  test('distrusts whole-second timestamps for longer', () => {
    const changedAt = (ctimeMs: number) => ({ path: 'a', size: 0, mtimeMs: 0, ctimeMs, ino: 0, mode: 0 });
    const second = 1_700_000_000_000;
    vi.setSystemTime(second + 900);
    onTestFinished(() => vi.useRealTimers());
    expect(isRacy(changedAt(second))).toBe(true);
    expect(isRacy(changedAt(second - 500.5))).toBe(false);
  });

  test('stays short, without sending the base or a heavy layer again', async () => {
    const project = new Project({ base: Buffer.alloc(4 * MIB) });
    await project.take();
    const { packs } = await project.write({ heavy: Buffer.alloc(2 * MIB) }).take();
    for (let edit = 0; edit < 20; edit++) {
      const snapshot = await project.write({ [`file${edit % 3}`]: `${edit}` }).take();
      expect(snapshot.packs.length).toBeLessThanOrEqual(9);
      expect(snapshot.packs.slice(0, 2)).toEqual(packs);
    }
    project.expectToEqualFolder(await project.take());
  });

  test('starts a new base when much of the old one is dead', async () => {
    const project = new Project({ ...BALLAST, a: '' });
    await project.take();
    project.remove('ballast');
    expect(kindsOf(await project.take())).toEqual(['tgz']);
  });

  test.each(['ignored', 'excluded'])('F6: leaves a file that became %s out of every pack', async (how) => {
    const project = new Project({ ...BALLAST, token: 'secret' });
    await project.take();
    const snapshot = await (how === 'ignored'
      ? project.write({ '.gitignore': 'token' }).take()
      : project.take({ exclude: [project.path('token')] }));
    expect(kindsOf(snapshot)).toEqual(['tgz']);
    expect(describeTree(project.unpack(snapshot))).not.toHaveProperty('token');
  });

  test.each([
    ['is gone', (path: string) => fs.rmSync(path)],
    ['is cut short', (path: string) => fs.truncateSync(path, 5)],
  ])('does without a pack that %s', async (_, damage) => {
    const project = new Project({ a: '1' });
    damage(lastPackOf(project, await project.take()));
    project.expectToEqualFolder(await project.take());
  });

  test.each([0, 10, 60, 200])('does without a cache that is damaged from byte %d', async (offset) => {
    const project = new Project({ ...BALLAST, a: '1' });
    await project.take();
    const [name = ''] = fs.readdirSync(join(project.home, 'snapshots'));
    const path = join(project.home, 'snapshots', name);
    fs.writeFileSync(path, fs.readFileSync(path).fill(7, offset));
    project.expectToEqualFolder(await project.write({ a: '2' }).take());
  });
});

describe('while packing', () => {
  function takeDisturbed(project: Project, disturb: () => void, times = 1, signal?: AbortSignal): Promise<Snapshot> {
    let left = times;
    return takeSnapshot(project.request(), { signal, onProgress: () => left-- > 0 && disturb() });
  }

  test.each([10, 17 * MIB])('a file of %d bytes that is rewritten is read again', async (size) => {
    const project = new Project({ '0': '', a: randomBytes(size), z: 'z' });
    project.expectToEqualFolder(await takeDisturbed(project, () => project.write({ a: randomBytes(size - 5) })));
  });

  test('files may vanish, or change kind', async () => {
    const project = new Project({ a: 'a', b: 'b', c: 'c' });
    const snapshot = await takeDisturbed(project, () => {
      project.remove('b');
      project.remove('c');
      project.link('c', 'a');
    });
    expect(snapshot.files).toBe(2);
    project.expectToEqualFolder(snapshot);
  });

  test('a file that never rests is reported, and nothing is left behind', async () => {
    const project = new Project({ log: Buffer.alloc(2 * MIB) });
    const taking = takeDisturbed(project, () => fs.appendFileSync(project.path('log'), 'x'), Infinity);
    await expect(taking).rejects.toMatchObject({
      kind: 'usage',
      message: expect.stringContaining('log keeps changing'),
    });
    expect(fs.readdirSync(join(project.home, 'packs'))).toEqual([]);
  });

  test('an interruption stops the work, and nothing is left behind', async () => {
    const project = new Project({ a: 'a' });
    const stop = new AbortController();
    await expect(takeDisturbed(project, () => stop.abort(), 1, stop.signal)).rejects.toMatchObject({
      kind: 'interrupted',
    });
    expect(fs.readdirSync(join(project.home, 'packs'))).toEqual([]);
  });

  test('a state folder that cannot be used is a storage error', async () => {
    const project = new Project({ a: '', '../home': 'a file' });
    await expect(project.take()).rejects.toMatchObject({
      kind: 'storage',
      hint: expect.stringContaining('SORTIE_HOME'),
    });
  });
});
