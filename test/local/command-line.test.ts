import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { quoteAll } from '../../src/text/shell-words.ts';
import { sh } from '../contract/jobs.ts';
import { csubEnv } from '../support/csub.ts';
import { test, until } from '../support/world.ts';

test.concurrent('every command prints one JSON value under --json', async ({ world, expect }) => {
  const job = { id: expect.any(String), state: 'failed' };
  const ready = [{ cluster: 'local', ok: true }];
  const commands = [
    [['ls'], []],
    [['init'], [{ file: join(world.project, 'sortie.toml') }]],
    [['trust'], ['sortie.toml', '.env'].map((name) => ({ file: join(world.project, name), settings: [] }))],
    [['run', '--dry-run', '--', 'true'], { request: expect.any(String) }],
    [['run', ...sh('printf "\\"é\\n"; echo >made; exit 1')], job],
    [['ls'], [job]],
    [['status'], job],
    [['why'], { job }],
    [['clusters', '--timeout', '1m'], ready],
    [['wait'], job],
    [['logs'], { log: '"é\n', job }],
    [['logs', '-f'], { log: '"é\n', job }],
    [['pull'], { files: [], alreadyHome: 1 }],
    [['cancel', 'project'], [job]],
    [['run', '--validate-only', '--', 'true'], { ok: true }],
    [['adopt', 'local'], { jobs: [], known: 1 }],
    [['gc'], { removed: [{ cluster: 'local' }] }],
    [['run', ...sh('exit 1')], job],
    [['rerun'], job],
    [['resume'], job],
    [['copy', 'sortie-runs', `local:${world.root}/copied`], { problems: [] }],
    [['login-run', 'local', ...sh('echo aside; exit 4')], { exitCode: 4 }],
    [['compat', 'csub', '--dry'], { cluster: 'csub' }],
    [['import', '--dry-run'], { sources: [{ file: join(world.project, '.env') }] }],
    [['schema'], { title: 'sortie.toml' }],
    [['completion', 'bash'], { script: expect.stringContaining('complete') }],
    ...['login', 'logout', 'check', 'sync'].map((name) => [[name, 'local'], ready]),
  ];
  world.write({ '.env': csubEnv() });
  for (const [args, value] of commands) expect(await world.json(args), args.join(' ')).toMatchObject(value);

  const stored = await world.sortie(['secret', 'sync', '--json', 'tokens', 'A'], { env: { A: 'a' } });
  expect(JSON.parse(stored.stdout)).toEqual({ name: 'tokens', cluster: 'local', keys: ['A'] });
  const id = await world.submit(['--', 'sleep', '300']);
  expect(await world.json(['exec', id, ...sh('echo aside; exit 4')])).toEqual({ exitCode: 4 });
  expect(await world.json(['shell', id])).toEqual({ exitCode: 0 });
  const forward = world.start(['forward', '--json', id, '0:1']);
  await until('forward to listen', () => forward.stderr.includes('localhost'));
  await world.json(['cancel', id]);
  expect(JSON.parse((await forward.done).stdout)).toMatchObject({ id, state: 'cancelled' });

  const keeper = world.start(['keeper', '--json', '--foreground']);
  await until('the keeper to start', () => keeper.stderr);
  keeper.child.kill('SIGINT');
  expect(JSON.parse((await keeper.done).stdout)).toEqual({});

  const tried = ['keeper', 'load', 'secret', 'exec', 'shell', 'forward', ...commands.map(([[name]]) => name)];
  const listed = (await world.sortie(['--help'])).stdout.match(/(?<=^ {2})[a-z][a-z-]+(?= )/gm);
  expect(new Set(listed)).toEqual(new Set(['help', ...tried]));
});

test.concurrent('an error is one JSON value too', async ({ world, expect }) => {
  const mistakes = [['nope'], ['run'], ['run', '--nope'], ['logs', 'nope'], ['cancel'], ['login']];
  for (const args of [...mistakes.map((words) => [...words, '--json']), ['--json']]) {
    const { code, stdout } = await world.sortie(args);
    expect([code, JSON.parse(stdout)], args.join(' ')).toEqual([
      2,
      { error: { kind: 'usage', message: expect.any(String), hint: expect.any(String) } },
    ]);
  }
});

test.concurrent('finds a job by id, prefix or name', async ({ world, expect }) => {
  const elsewhere = { cwd: join(world.root, 'other') };
  mkdirSync(elsewhere.cwd);
  const submit = (name, options?) => world.submit(['--name', name, '--', 'true'], options);
  const [older, newer, latest] = [await submit('train'), await submit('train'), await submit('My Eval')];
  const foreign = await submit('train', elsewhere);
  const found = async (...args) => (await world.json(['status', ...args])).id;

  expect(
    await Promise.all([found(), found(older), found('train'), found('my-e'), found('My Eval'), found(foreign)]),
  ).toEqual([latest, older, newer, latest, latest, foreign]);
  const ambiguous = await world.sortie(['cancel', 'tra']);
  expect(ambiguous.code).toBe(2);
  for (const id of [older, newer]) expect(ambiguous.stderr).toContain(id);
  expect(ambiguous.stderr).not.toContain(foreign);
  expect((await world.sortie(['status', `${latest}x`])).stderr).toContain(`Did you mean ${latest}?`);
});

test.concurrent('draws progress and colour on a terminal, and nowhere else', async ({ world, expect }) => {
  // A bar shows only for a slow step. This `tail` lets each download trickle until one has been drawn.
  const trickle = `until [ -e ${world.root}/drawn ] || dd bs=4096 count=1 2>&1 >&3 | grep -q '^0+0 records in'; do sleep 0.3; done 3>&1`;
  world.write({ '../bin/tail': `#!/bin/sh\ncommand -p tail "$@" | { ${trickle}; cat; }\n` }, 0o755);
  const env = { PATH: `${world.root}/bin:${world.env.PATH}`, TERM: 'xterm', NO_COLOR: '', SHELL: '/bin/sh' };
  const args = ['run', ...sh('head -c 3000000 /dev/zero >large')];
  const words = `"$SORTIE" ${quoteAll(args)}`;
  const script = process.platform === 'linux' ? 'script -qec "$0" /dev/null' : 'script -q /dev/null sh -c "$0"';
  const through = ['sh', '-c', `export SORTIE="$1"; exec ${script}`, words];

  const runs = [world.start([], { env, through }), world.start(args, { env })];
  await until('a bar', () => runs[0].stdout.includes('Downloading'));
  world.write({ '../drawn': '' });
  const [onTerminal, piped] = await Promise.all(runs.map(({ done }) => done));
  expect([onTerminal.code, piped.code]).toEqual([0, 0]);
  expect(onTerminal.stdout).toMatch(/\rDownloading \[[#-]+\] .* of 2.9 MiB/);
  expect(onTerminal.stdout).toContain('\x1b[32m');
  expect(piped.stdout + piped.stderr).not.toMatch(/Downloading|\r/);
  expect(piped.stdout + piped.stderr).not.toContain('\x1b');
});
