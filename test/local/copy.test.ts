import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { inject } from 'vitest';
import { shortHash } from '../../src/model/id.ts';
import { pathsIn, treeOf } from '../support/tree.ts';
import { test, until } from '../support/world.ts';

const library = () => import(join(inject('dist'), 'index.js'));

/** The local cluster stands for any, with the project's `there` as `$THERE`. */
function copier(world) {
  const options = {
    cwd: world.project,
    env: { ...world.env, HOME: world.project, THERE: join(world.project, 'there') },
  };
  return async (source, target, more = {}) => (await library()).copy(source, target, { ...options, ...more });
}

const DIRECTIONS = [
  { way: 'to a cluster', source: 'from', target: 'local:$THERE/a b' },
  { way: 'from a cluster', source: 'local:~/from', target: 'there/a b' },
  { way: 'between clusters', source: 'local:from', target: 'local:$THERE/a b/' },
];

test.concurrent.for(DIRECTIONS)('copies what is new or changed $way', async ({ source, target }, { world, expect }) => {
  const copy = copier(world);
  const odd = "-it's $(touch ran)/new\nline";
  const large = Buffer.alloc(3 * 1024 ** 2, 'large');
  world.write({
    'from/a': 'one',
    'from/empty': '',
    [`from/${odd}`]: 'odd',
    'from/deep/.git/x': '',
    'store/large': large,
  });
  world.write({ 'from/run.sh': 'true' }, 0o555);
  symlinkSync('../store', join(world.project, 'from/linked'));
  symlinkSync('a', join(world.project, 'from/alias'));
  symlinkSync('..', join(world.project, 'from/deep/loop'));
  symlinkSync('nowhere', join(world.project, 'from/dangling'));
  const to = join(world.project, 'there/a b');
  const files = [odd, 'a', 'alias', 'empty', 'linked/large', 'run.sh'];
  const exclude = ['.git'];

  expect(await copy(source, target, { exclude, dryRun: true })).toMatchObject({ files });
  expect(existsSync(to)).toBe(false);
  expect(await copy(source, target, { exclude })).toMatchObject({ files, unchanged: 0, problems: [] });
  expect(pathsIn(to).sort()).toEqual(files);
  expect(readFileSync(join(to, 'linked/large')).equals(large)).toBe(true);
  expect(statSync(join(to, 'run.sh')).mode & 0o700).toBe(0o700);
  expect(existsSync(join(to, '.sortie-partial'))).toBe(false);

  world.write({ 'from/a': 'two', 'there/a b/mine': 'kept' });
  utimesSync(join(world.project, 'from/a'), 1e9, 1e9);
  expect(await copy(source, target, { exclude })).toMatchObject({ files: ['a', 'alias'], bytes: 6, unchanged: 4 });
  expect(['alias', 'mine', odd].map((name) => readFileSync(join(to, name), 'utf8'))).toEqual(['two', 'kept', 'odd']);
});

test.concurrent.for(DIRECTIONS)('loses no version of a file $way', async ({ source, target }, { world, expect }) => {
  const copy = copier(world);
  const put = (path, text, time) => {
    world.write({ [path]: text });
    utimesSync(join(world.project, path), time, time);
  };
  const targetTree = () => treeOf(join(world.project, 'there/a b'));
  put('from/f', 'older', 1e9);
  put('there/a b/f', 'newer', 1e9 + 100);
  put('from/same', 'same', 1e9);
  put('there/a b/same', 'same', 1e9 + 100);
  const setAside = [{ path: 'f', as: 'f.edited' }];
  expect(await copy(source, target)).toMatchObject({ files: ['f'], unchanged: 1, setAside });

  // The same size and the same second. What the last copy brought needs no backup.
  put('from/f', 'again', 1e9 + 0.5);
  expect(await copy(source, target)).toMatchObject({ files: ['f'], setAside: [] });
  put('there/a b/f', 'mine!', 1e9);
  await copy(source, target);
  expect(targetTree()).toEqual({ f: 'again', 'f.edited': 'newer', 'f.edited.2': 'mine!', same: 'same' });
});

test.concurrent.for(DIRECTIONS)('writes through no link $way', async ({ source, target }, { world, expect }) => {
  world.write({ 'from/file': 'new', 'outside/file': 'untouched' });
  mkdirSync(join(world.project, 'there/a b'), { recursive: true });
  for (const [name, to] of Object.entries({ sub: 'outside', file: 'outside/file' }))
    symlinkSync(join(world.project, to), join(world.project, 'there/a b', name));
  await copier(world)(source, target);
  world.write({ 'from/sub/file': 'new' });
  const said = await copier(world)(source, target).then(
    ({ problems }) => problems.join(),
    ({ message }) => message,
  );
  expect(said).toMatch(/sub is a link/);
  expect(readFileSync(join(world.project, 'outside/file'), 'utf8')).toBe('untouched');
});

test.concurrent('puts no damaged upload in place', async ({ world, expect }) => {
  world.write({ 'from/file': 'whole' });
  world.write({ 'bin/tar': `#!/bin/sh\nPATH=\${PATH#*:}\ntar "$@" && echo wrong >0/file\n` }, 0o755);
  world.env.PATH = `${world.project}/bin:${world.env.PATH}`;
  const { problems } = await copier(world)('from', 'local:$THERE');
  expect(problems).toEqual(['file was not copied: it was damaged on the way.']);
  expect(pathsIn(join(world.project, 'there'))).toEqual([]);
});

test.concurrent('opens nothing on a cluster that its umask, or the user, has closed', async ({ world, expect }) => {
  world.write({ 'from/deep/new': 'new', 'from/same': 'same' }, 0o666);
  chmodSync(join(world.project, 'from/deep'), 0o777);
  world.write({ 'there/same': 'same' }, 0o600);
  world.write({ 'bin/sh': '#!/bin/sh\numask 027\nexec /bin/sh "$@"\n' }, 0o755);
  world.env.PATH = `${world.project}/bin:${world.env.PATH}`;
  await copier(world)('from', 'local:$THERE');
  const modes = ['deep', 'deep/new', 'same'].map((path) => statSync(join(world.project, 'there', path)).mode & 0o777);
  expect(modes).toEqual([0o750, 0o640, 0o600]);
});

test.concurrent('gives a single file the name that cp would', async ({ world, expect }) => {
  const copy = copier(world);
  world.write({ 'from/file': 'text', 'from/other': '', 'there/taken': 'mine' });
  symlinkSync('from/file', join(world.project, 'alias'));
  await copy('from/file', 'local:$THERE');
  await copy('alias', 'local:$THERE/new/');
  await copy('from/file', 'local:');
  await copy('local:alias', 'there/deep/renamed');
  expect(await copy('local:from/file', 'local:there/taken')).toMatchObject({
    files: ['taken'],
    setAside: [{ path: 'taken', as: 'taken.edited' }],
  });
  expect(await copy('local:from/file', 'local:there/taken')).toMatchObject({ files: [], unchanged: 1 });
  expect(treeOf(join(world.project, 'there'))).toEqual({
    file: 'text',
    'new/alias': 'text',
    'deep/renamed': 'text',
    taken: 'text',
    'taken.edited': 'mine',
  });
  expect(readFileSync(join(world.project, 'file'), 'utf8')).toBe('text');
});

test.concurrent('takes a growing log as far as it is written, and no half of a checkpoint', async ({
  world,
  expect,
}) => {
  world.write({ 'from/log': 'start\n', 'from/model': '', 'from/still': 'still', 'there/model': 'earlier' });
  const writing = setInterval(() => {
    appendFileSync(join(world.project, 'from/log'), 'line\n');
    appendFileSync(join(world.project, 'from/model'), Buffer.alloc(10));
  }, 20);
  const { problems } = await copier(world)('local:from', 'there').finally(() => clearInterval(writing));
  expect(problems).toEqual([
    'model was not copied: it is being written just now, and the earlier copy is left as it is.',
  ]);
  expect(treeOf(join(world.project, 'there'))).toEqual({
    log: expect.stringMatching(/^start\n(line\n)+$/),
    model: 'earlier',
    still: 'still',
  });
});

test.concurrent('makes no backup of what the copy of an earlier release left', async ({ world, expect }) => {
  world.write({ 'from/f': 'first', 'here/f': 'first', 'there/f': 'first' });
  const here = statSync(join(world.project, 'here/f'));
  const env = { ...process.env, TZ: 'UTC0' };
  const there = execFileSync('stat', ['-c', '%s %y %z', join(world.project, 'there/f')], {
    env,
    encoding: 'utf8',
  }).trim();
  mkdirSync(join(world.home, 'copied'), { recursive: true });
  for (const [local, path] of [
    ['here', 'from'],
    ['from', '$THERE'],
  ]) {
    const journal = join(world.home, 'copied', `${shortHash(join(world.project, local), 'local', path)}.jsonl`);
    writeFileSync(journal, JSON.stringify(['f', { here: `${here.size} ${here.mtimeMs} ${here.ctimeMs}`, there }]));
  }
  world.write({ 'from/f': 'second' });
  expect(await copier(world)('local:from', 'here')).toMatchObject({ files: ['f'], setAside: [] });
  expect(await copier(world)('from', 'local:$THERE')).toMatchObject({ files: ['f'], setAside: [] });
});

test.concurrent('refuses ends that do not fit', async ({ world, expect }) => {
  const copy = copier(world);
  world.write({ file: '', 'from/file': '' });
  await expect(copy('a', 'local:b')).rejects.toMatchObject({
    kind: 'usage',
    message: `${world.project}/a is not there.`,
  });
  await expect(copy('', 'local:b')).rejects.toThrow('A path is empty');
  await expect(copy('from', 'local:')).rejects.toThrow('local: names no folder');
  await expect(copy('from', 'local:file')).rejects.toThrow('local:file is not a folder');
  await expect(copy('from', 'from/inner')).rejects.toThrow('is the source, or inside it');
  await expect(copy('local:$THERE', 'b')).rejects.toThrow('local has no file or folder $THERE');
  await expect(copy('local:$THERE', 'b', { exclude: ['a/b'] })).rejects.toThrow('not the name of a file');
});

test.concurrent("runs a command on the login node, in a job's folder, and brings home what it wrote", async ({
  world,
  expect,
}) => {
  const sortie = await library();
  world.write({ 'job.sh': 'cat; echo "$1 $WORD" >&2; echo made >result; exit 3' });
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const options = { cwd: world.project, env: world.env };
  const request = { command: ['sh', 'job.sh', '$a b'], env: { WORD: 'set' } };
  expect(await sortie.loginRun(request, { ...options, stdin: Readable.from(['typed']), stdout, stderr })).toBe(3);
  expect([await text(stdout.end()), await text(stderr.end())]).toEqual(['typed', '$a b set\n']);
  expect(pathsIn(world.project).filter((path) => path.endsWith('result'))).toEqual([
    expect.stringMatching(/^sortie-runs/),
  ]);
  expect([pathsIn(join(world.home, 'local/jobs')), await sortie.list(options)]).toEqual([[], []]);
});

test.concurrent('an interrupted login-run ends its command, and what that started', async ({ world, expect }) => {
  const [ready, ended] = [join(world.root, 'ready'), join(world.root, 'ended')];
  world.write({ 'child.sh': `trap 'touch ${ended}; exit' TERM; touch ${ready}; sleep 60 & wait` });
  const running = world.start(['login-run', 'local', '--', 'sh', '-c', 'sh child.sh; true']);
  await until('the command to run', () => existsSync(ready));
  running.child.kill('SIGINT');
  expect(await running.done).toMatchObject({ code: 130 });
  await until('the command to end', () => existsSync(ended));
  expect(pathsIn(join(world.home, 'local/jobs')).filter((path) => path.includes('secrets'))).toEqual([]);
});
