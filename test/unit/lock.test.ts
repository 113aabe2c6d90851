import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { lockAt, onSuspendedHolder, tryLock, withLock } from '../../src/system/lock.ts';
import { ownIdentity } from '../../src/system/process-identity.ts';
import { test } from '../support/folder.ts';
import { until } from '../support/world.ts';

const [bundle] = buildSync({
  entryPoints: [join(import.meta.dirname, '../../src/system/lock.ts')],
  ...{ bundle: true, platform: 'node', format: 'iife', globalName: 'locks', write: false },
}).outputFiles;

const startProcess = (cwd, code) =>
  spawn(process.execPath, ['-e', `${bundle.text}\n${code}`], { cwd, stdio: ['ignore', 'pipe', 'inherit'] });

async function startHolder(folder) {
  const holder = startProcess(folder, `locks.tryLock('lock'); console.log('held'); setTimeout(() => {}, 60_000);`);
  await once(holder.stdout, 'data');
  const kill = async () => {
    holder.kill('SIGKILL');
    await once(holder, 'exit');
  };
  const suspend = () => {
    holder.kill('SIGSTOP');
    return until('the holder to stop', () => readFileSync(`/proc/${holder.pid}/stat`, 'latin1').includes(') T '));
  };
  return { pid: holder.pid, kill, suspend };
}

const makeOld = (path) => utimesSync(path, new Date(0), new Date(0));

test('is held while its holder lives, and free as soon as it is killed', async ({ folder, expect }) => {
  const { kill } = await startHolder(folder);
  expect(tryLock(join(folder, 'lock'))).toBeUndefined();
  await kill();
  tryLock(join(folder, 'lock')).release();
  expect(readdirSync(folder)).toEqual([]);
});

test('stays with a suspended holder however old it is, and names that holder', async ({ folder, expect }) => {
  const path = join(folder, 'lock');
  const notes = [];
  onSuspendedHolder((note) => notes.push(note));
  const { pid, kill, suspend } = await startHolder(folder);
  try {
    await suspend();
    makeOld(path);
    const line = readFileSync(path, 'utf8');
    expect(await lockAt(path).takeTurn(() => 'beside it')).toBe('beside it');
    expect([notes, readFileSync(path, 'utf8')]).toEqual([[], line]);
    expect([tryLock(path), tryLock(path), Boolean(lockAt(path).holder())]).toEqual([undefined, undefined, true]);
    expect(notes).toEqual([expect.stringContaining(`kill -CONT ${pid}`)]);
    writeFileSync(path, line.replace(` ${hostname()} `, ' renamed '));
    makeOld(path);
    expect(tryLock(path)).toBeUndefined();
  } finally {
    await kill();
  }
  tryLock(path).release();
});

test.for([
  ['whose pid has passed to another process', (words) => words.with(0, String(process.ppid))],
  ['from before this machine was restarted', (words) => words.with(5, 'another-boot')],
  ['with no start time, whose pid is of a younger process', (words) => [...words.slice(0, 3), '1000']],
])('takes at once a lock %s', ([, change], { folder, expect }) => {
  const path = join(folder, 'lock');
  const own = tryLock(path);
  const words = readFileSync(path, 'utf8').trim().split(' ');
  own.release();
  writeFileSync(path, `${change(words).join(' ')}\n`);
  tryLock(path).release();
  expect(readdirSync(folder)).toEqual([]);
});

test("goes by its holder's age for the lock of an earlier release", ({ folder, expect }) => {
  const path = join(folder, 'lock');
  writeFileSync(path, `${process.pid} ${hostname()} abc\n`);
  expect(tryLock(path)).toBeUndefined();
  makeOld(path);
  tryLock(path).release();
});

test('lets one process in at a time, also when all find it abandoned', async ({ folder, expect }) => {
  writeFileSync(join(folder, 'count'), '0');
  const { kill } = await startHolder(folder);
  const count = `(async () => {
    console.log('waiting');
    for (let n = 0; n < 20; n++) await locks.withLock('lock', async () => {
      const seen = Number(fs.readFileSync('count', 'utf8'));
      await new Promise((resolve) => setTimeout(resolve, 1));
      fs.writeFileSync('count', String(seen + 1));
    });
  })()`;
  const workers = Array.from({ length: 5 }, () => startProcess(folder, count));
  const exits = Promise.all(workers.map((worker) => once(worker, 'exit')));
  await Promise.all(workers.map(({ stdout }) => once(stdout, 'data')));
  await kill();
  await exits;
  expect(readFileSync(join(folder, 'count'), 'utf8')).toBe('100');
});

test.for([
  ["another host's lock", '999999 elsewhere abc\n'],
  ["another container's lock", `1 ${hostname()} abc 0 1 ${ownIdentity().kernel?.boot} pid:[1]\n`],
  ['a half-written lock', ''],
])('takes %s only once it is old', ([, content], { folder, expect }) => {
  const path = join(folder, 'lock');
  writeFileSync(path, content);
  utimesSync(path, new Date(), new Date(Date.now() + 60_000));
  expect(tryLock(path)).toBeUndefined();
  makeOld(path);
  tryLock(path).release();
  expect(readdirSync(folder)).toEqual([]);
});

test("does not release its successor's lock", ({ folder, expect }) => {
  const path = join(folder, 'lock');
  const first = tryLock(path);
  rmSync(path);
  const second = tryLock(path);
  first.release();
  expect(tryLock(path)).toBeUndefined();
  second.release();
});

test('is released when the work fails, and a wait for it can be interrupted', async ({ folder, expect }) => {
  const path = join(folder, 'lock');
  await expect(withLock(path, () => Promise.reject(new Error('failed')))).rejects.toThrow('failed');
  const held = tryLock(path);
  await expect(withLock(path, () => {}, AbortSignal.abort())).rejects.toMatchObject({ kind: 'interrupted' });
  held.release();
});
