import { execFileSync, spawnSync } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { jobFiles } from '../../src/runner/job-files.ts';
import { install } from '../support/runner.ts';
import { test } from '../support/world.ts';

const NOBODY = 65_534;
const MIB = 'head -c 1048576 /dev/zero >';
const TRAIN = `mkdir ckpt; ${MIB}ckpt/step-9.pt; ${MIB}ckpt/step-10.pt; ${MIB}last.pt; echo 1 >metrics.csv
echo odd >"-it's
odd"; ln -s "$PWD/last.pt" ckpt/latest; touch -t 202601010000 metrics.csv`;

/** Runs the runner by itself, as a user who is not root, and keeps the job's folder under `id`. */
function run(root, shell, id, line, { handoff = undefined } = {}) {
  for (const path of ['bin', 'claims']) rmSync(join(root, path), { recursive: true, force: true });
  const { dir } = install(root, shell, line);
  const spec = {
    command: { kind: 'argv', argv: ['sh', '-c', line] },
    ...{ sync: 'snapshot', subfolder: '', outputs: [], secretNames: [], env: {}, paths: {}, links: {} },
  };
  const job = { id, cluster: { name: 'test' }, spec, handoffs: handoff && [{ into: 'work', ...handoff }] };
  const settings = { nativeId: '1', graceSeconds: 1, onEachNode: '', nodes: '1', gpus: '1', exports: '' };
  for (const [name, text] of Object.entries<string>(jobFiles(job, settings))) writeFileSync(join(dir, name), text);
  const own = join(root, 'jobs', id);
  renameSync(dir, own);
  const uid = process.getuid() || NOBODY;
  execFileSync('find', [root, '!', '-user', String(uid), '-exec', 'chown', '-h', String(uid), '{}', '+']);
  const PATH = shell === 'busybox' ? join(root, 'bin') : `${join(root, 'bin')}:${process.env.PATH}`;
  const start = () =>
    spawnSync(join(root, 'bin/sh'), [join(own, 'runner.sh'), own], { env: { PATH }, uid, cwd: '/' }).status;
  const read = (path) => readFileSync(join(own, path), 'utf8');
  const listed = () =>
    read('outputs')
      .split('\n')
      .flatMap((row) => row.split('|./')[1] ?? [])
      .sort();
  return { code: start(), start, read, listed, work: (path) => join(own, 'work', path) };
}

const inPlace = (id, more = {}) => ({ handoff: { id, inPlace: {}, ...more } });

describe.for(['dash', 'bash', 'busybox'])('under %s', (shell) => {
  test('a resumed job gets what was written, and cannot harm it', ({ world, expect }) => {
    const first = run(world.root, shell, 'first', TRAIN);
    const line = `echo 2 >>metrics.csv; echo new >ckpt/latest; echo new >ckpt/step-10.pt
(echo new >ckpt/step-9.pt) 2>/dev/null; [ input -ot ckpt/step-9.pt ]`;
    const second = run(world.root, shell, 'second', line, inPlace('first'));
    expect([second.code, second.read('log')]).toEqual([0, '']);
    expect(second.read('work/metrics.csv')).toBe('1\n2\n');
    expect(readlinkSync(second.work('ckpt/latest'))).toBe('../last.pt');
    expect(second.listed()).toEqual(first.listed());
    expect(first.read('work/metrics.csv')).toBe('1\n');
    for (const path of ['last.pt', 'ckpt/step-9.pt', 'ckpt/step-10.pt'])
      expect(statSync(first.work(path)).size).toBe(2 ** 20);

    const third = run(world.root, shell, 'third', 'true', inPlace('second'));
    expect(third.listed()).toEqual(first.listed());
    expect(statSync(third.work('ckpt/step-9.pt')).mtimeMs).toBe(statSync(first.work('ckpt/step-9.pt')).mtimeMs);
  });

  test('files that are numbered by rank or by a setting can still be saved in place', ({ world, expect }) => {
    const inUse = ['ckpt_0.pt', 'ckpt_1.pt', 'epochs10.pt', 'epochs20.pt'];
    const save = (names) => names.map((name) => `${MIB}${name}`).join(' && ');
    run(world.root, shell, 'first', save([...inUse, 'checkpoint-500.pt', 'checkpoint-1000.pt']));
    const second = run(world.root, shell, 'second', save(inUse), inPlace('first'));
    expect([second.code, second.read('log')]).toEqual([0, '']);
    expect(statSync(second.work('checkpoint-500.pt')).nlink).toBe(2);
  });

  test('globs choose the files, and fail the job if they match none', ({ world, expect }) => {
    run(world.root, shell, 'first', `${TRAIN}; echo edited >input`);
    const some = run(world.root, shell, 'some', 'cat input', inPlace('first', { globs: ['ckpt', '!**/*-9.pt'] }));
    expect([some.read('log'), ...some.listed()]).toEqual(['old', 'ckpt/latest', 'ckpt/step-10.pt']);
    const none = run(world.root, shell, 'none', 'echo ran', inPlace('first', { globs: ['*.ckpt'] }));
    expect(none.read('exit')).toMatch(/^1 125 setup /);
    expect(none.read('log')).toContain('no file that first wrote matches *.ckpt');
  });

  test('staged files and history are taken once', ({ world, expect }) => {
    const staged = join(world.root, 'staged/moved');
    for (const folder of ['work', 'history']) mkdirSync(join(staged, folder), { recursive: true });
    writeFileSync(join(staged, 'work/input'), 'carried\n');
    writeFileSync(join(staged, 'counts'), 'work 1\n');
    writeFileSync(join(staged, 'history/log'), 'earlier\n');
    const moved = run(world.root, shell, 'moved', 'cat input; echo more >>input', {
      handoff: { id: 'first', continues: true },
    });
    moved.start();
    expect(moved.read('log')).toBe('earlier\ncarried\nsortie: attempt 2\ncarried\nmore\n');
    expect(existsSync(join(staged, 'work'))).toBe(false);
  });
});

test('a job that was killed while its files were laid over gets the rest, and no more', ({ world, expect }) => {
  const first = run(world.root, 'dash', 'first', 'echo 1 >a; echo 1 >b');
  const second = run(world.root, 'dash', 'second', 'cat a b', inPlace('first'));
  mkdirSync(second.work('../inherited'));
  chmodSync(second.work('../inherited'), 0o777);
  renameSync(second.work('b'), second.work('../inherited/b'));
  cpSync(first.work('input'), first.work('a'));
  second.start();
  expect(second.read('log')).toBe('1\n1\nsortie: attempt 2\n1\n1\n');
});
