import { execFile } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { relayTo } from '../support/relay.ts';
import { prints, sh, test } from '../support/site.ts';

const PROMPT = 'Password:';
const CODE = '424242\n';

for (const alias of ['alpha-fish', 'alpha-zsh', 'alpha-dash', 'alpha-exec', 'beta']) {
  test.concurrent(`S1 S2 the noisy login shell of ${alias} does no harm`, async ({ world, siteOn, expect }) => {
    siteOn(alias, { setup: 'module load demo' });
    const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    world.write({ 'in.bin': bytes });
    const run = await world.sortie(['run', ...sh('echo "$DEMO_LOADED"; echo err >&2; cp in.bin out.bin; exit 3')]);
    expect(run).toMatchObject({ code: 3, stdout: 'yes\nerr\n' });
    expect(run.stderr).not.toMatch(/Quota|nice day|lmod|Authorised/);
    expect(world.output((await world.json(['status'])).id, 'out.bin')).toBe(bytes.toString());
  });
}

test.concurrent('S3 Slurm is found on the PATH of a login shell', async ({ world, siteOn, expect }) => {
  siteOn('alpha-bare');
  world.write({ 'job.sh': '#!/bin/bash\nmodule load demo\nsrun echo "$DEMO_LOADED"\n' });
  expect(await world.sortie(['run', '--script', 'job.sh'])).toMatchObject({ code: 0, stdout: 'yes\n' });
});

test.concurrent('S3 missing Slurm is named, and login_setup finds it', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha-bare', { login_setup: 'module load no-slurm; PATH=/usr/bin:/bin' });
  const { code, stderr } = await world.sortie(['run', '--', 'true']);
  expect(code).toBe(125);
  expect(stderr).toMatch(/sbatch is not on the PATH \(\/usr\/bin:\/bin\).*no-slurm.*login_setup/s);
  site.configure({ login_setup: 'module load demo && PATH=/usr/bin:/opt/slurm/bin' });
  expect(await world.sortie(['run', '--', 'echo', 'hi'])).toMatchObject({ code: 0, stdout: 'hi\n' });
});

test.concurrent('S4 a second factor is asked for once', async ({ world, siteOn, expect, onTestFinished }) => {
  const site = siteOn('alpha-2fa');
  const relay = await relayTo(world, site, onTestFinished);
  const several = onTerminal(world, 'for n in 1 2 3; do sortie run -- echo "ran$n" </dev/tty & done; wait');
  await prints(several, PROMPT);
  several.type(CODE);
  const { stdout } = await several.done;
  expect(stdout.match(/Password:|ran\d/g).sort()).toEqual([PROMPT, 'ran1', 'ran2', 'ran3']);
  const { connections } = relay;
  expect(await world.sortie(['run', '--', 'echo', 'hi'])).toMatchObject({ code: 0, stdout: 'hi\n' });
  expect(relay.connections).toBe(connections);
});

test.concurrent('S4 Ctrl-C keeps the connection, and ls never asks', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha-2fa');
  const attached = onTerminal(world, `sortie run -- sh -c 'echo started; ${site.gate()}'`);
  await prints(attached, PROMPT);
  attached.type(CODE);
  await prints(attached, 'started');
  attached.type('\x03');
  expect(await attached.done).toMatchObject({ code: 130, stdout: expect.stringContaining('Detached') });
  expect(await world.json(['ls'])).toMatchObject([{ state: 'running', stale: false }]);

  expect(await world.json(['logout'])).toMatchObject([{ closed: true }]);
  const { code, stdout } = await onTerminal(world, 'sortie ls').done;
  expect(code).toBe(0);
  expect(stdout).toMatch(/running \(stale\).*sortie login alpha-2fa/s);
  expect(stdout).not.toContain(PROMPT);

  site.write('go');
  const login = onTerminal(world, 'sortie login');
  await prints(login, PROMPT);
  login.type(CODE);
  expect(await login.done).toMatchObject({ code: 0 });
  expect(await world.sortie(['wait'])).toMatchObject({ code: 0 });
});

test.concurrent('S4 Ctrl-C at the prompt stops at once, with echo back on', async ({ world, siteOn, expect }) => {
  siteOn('alpha-2fa');
  const login = onTerminal(world, 'trap : INT; sortie login; echo "status $?"; stty -a');
  await prints(login, PROMPT);
  login.type('\x03');
  expect((await login.done).stdout).toMatch(/status 130.* echo /s);
});

test.concurrent('S4 with no terminal it stops with a hint', async ({ world, siteOn, expect, onTestFinished }) => {
  const relay = await relayTo(world, siteOn('alpha-2fa'), onTestFinished);
  const runs = await Promise.all([1, 2, 3].map(() => world.sortie(['run', '--', 'true'])));
  expect(runs).toMatchObject(
    runs.map(() => ({ code: 125, stderr: expect.stringContaining('sortie login alpha-2fa') })),
  );
  expect([relay.connections, await world.json(['ls'])]).toEqual([1, []]);
});

test.concurrent("the user's own ControlMaster is used, and left open", async ({
  world,
  siteOn,
  expect,
  onTestFinished,
}) => {
  const relay = await relayTo(world, siteOn('alpha'), onTestFinished, [`ControlPath ${world.root}/%r-%p`]);
  const ssh = (...args) => promisify(execFile)('ssh', ['-F', relay.sshConfig, ...args]);
  await ssh('-M', '-o', 'ControlPersist=120', 'alpha', 'true');
  expect(await world.sortie(['run', '--', 'echo', 'hi'])).toMatchObject({ code: 0, stdout: 'hi\n' });
  expect(await world.json(['logout'])).toMatchObject([{ closed: false }]);
  await ssh('-O', 'exit', 'alpha');
  expect(relay.connections).toBe(1);
});

test.concurrent("the user's settings for interactive ssh do no harm", async ({
  world,
  siteOn,
  expect,
  onTestFinished,
}) => {
  const habits = ['RequestTTY force', 'RemoteCommand tmux', 'LogLevel QUIET', 'StdinNull yes', 'SessionType none'];
  await relayTo(world, siteOn('alpha'), onTestFinished, [...habits, 'ForkAfterAuthentication yes']);
  expect(await world.sortie(['run', '--', 'echo', 'hi'])).toMatchObject({ code: 0, stdout: 'hi\n' });
});

test.concurrent('S7 long paths leave room for the socket, until logout', async ({
  world,
  siteOn,
  expect,
  onTestFinished,
}) => {
  const relay = await relayTo(world, siteOn('alpha'), onTestFinished);
  const long = join(world.root, 'long '.repeat(40));
  mkdirSync(long);
  Object.assign(world.env, { SORTIE_HOME: long, TMPDIR: long, XDG_RUNTIME_DIR: long });
  expect(await world.json(['login'])).toEqual([{ cluster: 'alpha', ok: true }]);
  expect(await world.json(['check'])).toMatchObject([{ ok: true }]);
  expect(relay.connections).toBe(1);
  expect(await world.json(['logout'])).toMatchObject([{ closed: true }]);
  expect(await world.json(['logout'])).toMatchObject([{ closed: false }]);
});
