import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import { resolveHost } from '../../src/transport/ssh/host.ts';
import { Master } from '../../src/transport/ssh/master.ts';
import { keeperOf } from '../support/keeper.ts';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { test as base, prints, type Site, sh } from '../support/site.ts';
import { admin, testbedEnv } from '../support/testbed.ts';
import { until } from '../support/world.ts';

const PASSWORD = '424242\n';
const PROMPTS = /password:/gi;

/** Lines for alpha's ssh settings, with the prompts that a login takes. CONFIG stands for the file of those settings. */
const ROUTES: Record<string, [string, number]> = {
  ProxyJump: ['ProxyJump jump', 1],
  'ProxyJump to PAM': ['ProxyJump jump-pam', 1],
  'two jumps': ['ProxyJump jump-pam,jump', 2],
  'a silenced ProxyCommand': ['ProxyCommand ssh -F CONFIG jump -qW %h:%p 2>/dev/null', 1],
  'a ProxyCommand with a full path': ['ProxyCommand /usr/bin/ssh -F CONFIG -W %h:%p jump', 1],
};

interface Jump {
  site: Site;
  /** What the jump hosts have logged about the test's own account. */
  logged(pattern: RegExp): string[];
  /** Ends the account's connections on the jump hosts. */
  drop(): Promise<unknown>;
}

const test = base.extend<{ jumpBy: (route: string) => Promise<Jump> }>({
  jumpBy: async ({ world, siteOn, spareAccount }, use) => {
    await use(async (route) => {
      const { user } = await spareAccount('alpha', 'bash');
      const config = join(world.root, 'ssh_config');
      const hosts = `Host alpha\n${route.replace('CONFIG', config)}\nHost jump jump-pam\nUser ${user}`;
      writeFileSync(config, `${hosts}\nHost *\nInclude ${testbedEnv.TESTBED_SSH_CONFIG}\n`);
      const logs = ['sshd-jump', 'sshd-jump-pam'].map((name) => join(testbedEnv.TESTBED_STATE, 'alpha/log', name));
      const starts = logs.map((log) => readFileSync(log).length);
      const lines = () => logs.flatMap((log, at) => readFileSync(log).subarray(starts[at]).toString().split('\n'));
      return {
        site: siteOn('alpha', { ssh_config: config }),
        logged: (pattern) => lines().filter((line) => line.includes(` ${user} `) && pattern.test(line)),
        // A later jump's connection goes through the first, and may end with it before its own turn.
        drop: () =>
          admin('alpha', `for pid in $(pgrep -u ${user} sshd); do kill $pid || [ ! -e /proc/$pid ] || exit; done`),
      };
    });
  },
});

const FAILED = /Failed|failure/;

async function answer(terminal, prompts: number): Promise<void> {
  for (let prompt = 1; prompt <= prompts; prompt++) {
    await until(`prompt ${prompt}`, () => terminal.stdout.match(PROMPTS)?.length === prompt);
    terminal.type(PASSWORD);
  }
}

for (const [name, [route, prompts]] of Object.entries(ROUTES)) {
  test.concurrent(`${name} asks once at each jump, and no attempt fails`, async ({ world, jumpBy, expect }) => {
    const { site, logged, drop } = await jumpBy(route);
    const login = onTerminal(world, 'sortie login');
    await answer(login, prompts);
    const { code, stdout } = await login.done;
    expect([code, stdout.match(PROMPTS).length]).toEqual([0, prompts]);
    const running = world.start(['run', ...sh(`echo up; ${site.gate()}; echo down`)]);
    await prints(running, 'up\n');

    await drop();
    await prints(running, 'sortie login alpha', 'stderr');
    const listed = await onTerminal(world, 'sortie ls').done;
    expect(listed.stdout).toMatch(/\(stale\).*sortie login alpha/s);
    expect(listed.stdout).not.toMatch(PROMPTS);

    site.write('go');
    await answer(onTerminal(world, 'sortie login'), prompts);
    expect(await running.done).toMatchObject({ code: 0, stdout: 'up\ndown\n' });
    expect(logged(FAILED)).toEqual([]);
    expect(logged(/^Accepted/)).toHaveLength(2 * prompts);
    // One visit finds out that the host asks, and one that it still does after the drop.
    await until('both visits to be logged', () => logged(/authenticating user/).length >= 2);
    expect(logged(/authenticating user/)).toHaveLength(2);
  });
}

test.concurrent('a keeper that has lost the connection sends no password', async ({ world, jumpBy, expect }) => {
  const { site, logged, drop } = await jumpBy('ProxyJump jump');
  const login = onTerminal(world, 'sortie login');
  await answer(login, 1);
  await login.done;
  const first = await world.submit(['--on', 'local', ...sh(`until [ -e ${world.root}/go ]; do sleep 0.2; done`)]);
  const held = await world.submit(['--after', first, ...sh(`touch ${site.dir}/ran`)]);
  await keeperOf(world, held);

  await drop();
  writeFileSync(join(world.root, 'go'), '');
  await until("the keeper's visit", () => logged(/authenticating user/).length >= 2);
  await answer(onTerminal(world, 'sortie login alpha'), 1);
  await site.appears('ran');
  expect([logged(FAILED), logged(/^Accepted/).length]).toEqual([[], 2]);
});

test.concurrent('Ctrl-C at the prompt sends nothing, and later keeps the connection', async ({
  world,
  jumpBy,
  expect,
}) => {
  const { site, logged } = await jumpBy('ProxyJump jump');
  const login = onTerminal(world, 'trap : INT; sortie login; echo "status $?"; stty -a');
  await prints(login, 'password:');
  login.type('\x03');
  const { stdout } = await login.done;
  expect(stdout).toMatch(/status 130.* echo /s);
  expect(stdout.match(PROMPTS)).toHaveLength(1);

  const attached = onTerminal(world, `sortie run -- sh -c 'echo started; ${site.gate()}'`);
  await answer(attached, 1);
  await prints(attached, 'started');
  attached.type('\x03');
  expect(await attached.done).toMatchObject({ code: 130 });
  expect(await world.json(['ls'])).toMatchObject([{ state: 'running', stale: false }]);
  expect(logged(FAILED)).toEqual([]);
});

test.concurrent('a slow answer is in time, and a wrong one is said', async ({ world, jumpBy, expect }) => {
  await jumpBy('ProxyJump jump');
  const login = onTerminal(world, 'sortie login');
  await prints(login, 'password:');
  login.type('wrong\n');
  await prints(login, 'Permission denied, please try again');
  // Longer than sortie lets a connection take when nobody is asked.
  await new Promise((resolve) => setTimeout(resolve, 11_000));
  login.type(PASSWORD);
  expect(await login.done).toMatchObject({ code: 0 });
});

test.concurrent("the user's SSH_ASKPASS serves only a login", async ({ world, jumpBy, expect }) => {
  const { logged } = await jumpBy('ProxyJump jump');
  const [askpass, asked] = [join(world.root, 'askpass'), join(world.root, 'asked')];
  writeFileSync(askpass, `#!/bin/sh\necho asked >>${asked}\necho ${PASSWORD}`, { mode: 0o755 });
  Object.assign(world.env, { SSH_ASKPASS: askpass, SSH_ASKPASS_REQUIRE: 'force', DISPLAY: ':0' });
  const refused = await world.sortie(['run', '--', 'true']);
  expect(refused).toMatchObject({ code: 125, stderr: expect.stringContaining('sortie login alpha') });
  expect(await world.json(['login'])).toEqual([{ cluster: 'alpha', ok: true }]);
  expect([readFileSync(asked, 'utf8'), logged(FAILED)]).toEqual(['asked\n', []]);
});

test.concurrent('a ProxyCommand that brings its own answer needs no login', async ({ world, jumpBy, expect }) => {
  const askpass = join(world.root, 'askpass');
  writeFileSync(askpass, `#!/bin/sh\necho ${PASSWORD}`, { mode: 0o755 });
  await jumpBy(`ProxyCommand env SSH_ASKPASS=${askpass} SSH_ASKPASS_REQUIRE=force ssh -F CONFIG -W %h:%p jump`);
  expect(await world.json(['check'])).toMatchObject([{ ok: true }]);
});

test.concurrent('a jump host that is down is no call for a login', async ({ world, jumpBy, expect }) => {
  await jumpBy('ProxyJump jump:2299');
  const { code, stderr } = await world.sortie(['run', '--', 'true']);
  expect([code, stderr]).toEqual([125, expect.stringMatching(/Cannot reach alpha: .*port 2299: Connection refused/)]);
});

test('an hour of commands with no terminal visits the jump host ten times', async ({
  world,
  jumpBy,
  expect,
  onTestFinished,
}) => {
  const { logged } = await jumpBy('ProxyJump jump');
  const host = await resolveHost('alpha', 'alpha', join(world.root, 'ssh_config'), world.env);
  const start = Date.now();
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  for (let seconds = 0; seconds < 3600; seconds += 10) {
    vi.setSystemTime(start + seconds * 1000);
    await expect(new Master(host, world.root, { allowed: false }).ensure()).rejects.toMatchObject({ kind: 'login' });
  }
  vi.useRealTimers();
  await until('the visits to be logged', () => logged(/authenticating user/).length >= 10);
  expect([logged(/authenticating user/).length, logged(FAILED)]).toEqual([10, []]);
});
