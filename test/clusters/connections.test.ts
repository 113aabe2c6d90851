import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { relayTo } from '../support/relay.ts';
import { countingJob, prints, sh, test } from '../support/site.ts';
import { testbedEnv } from '../support/testbed.ts';

test.concurrent('S5 followers of one channel starve nobody', async ({ world, siteOn, expect, onTestFinished }) => {
  const site = siteOn('alpha-narrow');
  const relay = await relayTo(world, site, onTestFinished);
  const followers = [1, 2, 3, 4].map((n) => world.start(['run', ...sh(`echo up; ${site.gate()}; echo ${n}`)]));
  for (const follower of followers) await prints(follower, 'up\n');
  const id = await world.submit(['--', 'sleep', '300']);
  expect(await world.reaches(id, 'running')).toMatchObject({ stale: false });
  expect(await world.json(['cancel', id])).toMatchObject([{ state: 'cancelled' }]);
  site.write('go');
  const ended = await Promise.all(followers.map(({ done }) => done));
  expect(ended).toMatchObject([1, 2, 3, 4].map((n) => ({ code: 0, stdout: `up\n${n}\n` })));
  expect(relay.connections).toBe(1);
});

test.concurrent('S6 a log goes on after the master is killed', async ({ world, siteOn, expect, onTestFinished }) => {
  const site = siteOn('beta');
  const relay = await relayTo(world, site, onTestFinished);
  const { args, log } = countingJob(site, 300_000);
  const running = world.start(['run', ...args]);
  await prints(running, '\n100000\n');
  site.write('second');
  process.kill(masterBehind(relay), 'SIGKILL');
  await prints(running, '\n200000\n');
  site.write('third');
  const { code, stdout } = await running.done;
  expect([code, stdout === log, relay.connections]).toEqual([3, true, 2]);
});

test.concurrent('S6 T4 a frozen link is stale, and loses nothing', async ({
  world,
  siteOn,
  expect,
  onTestFinished,
}) => {
  const site = siteOn('beta');
  const relay = await relayTo(world, site, onTestFinished);
  const { args, log } = countingJob(site);
  const running = world.start(['run', ...args]);
  await prints(running, '\n1000\n');
  relay.freeze();
  site.write('second');
  await prints(running, 'running (stale)', 'stderr');
  relay.thaw();
  await prints(running, '\n2000\n');
  site.write('third');
  expect(await running.done).toMatchObject({ code: 3, stdout: log });
  expect(relay.connections).toBeLessThanOrEqual(2);
});

test.concurrent('S4 S6 a follower waits for a login, and tries none in a loop', async ({
  world,
  siteOn,
  expect,
  onTestFinished,
}) => {
  const site = siteOn('alpha-2fa');
  const relay = await relayTo(world, site, onTestFinished);
  const logIn = async () => {
    const terminal = onTerminal(world, 'sortie login');
    await prints(terminal, 'Password:');
    terminal.type('424242\n');
    await terminal.done;
  };
  await logIn();
  const { args, log } = countingJob(site);
  const running = world.start(['run', ...args]);
  await prints(running, '\n1000\n');
  const before = relay.connections;
  relay.drop();
  await prints(running, 'sortie login alpha-2fa', 'stderr');
  site.write('second');
  site.write('third');
  await site.drained((await world.json(['ls']))[0].id);
  await logIn();
  expect(await running.done).toMatchObject({ code: 3, stdout: log });
  expect(relay.connections - before).toBe(2);
});

test.concurrent('S4 a jump host may ask too, and Ctrl-C spares it', async ({ world, siteOn, expect }) => {
  const sshConfig = join(world.root, 'ssh_config');
  writeFileSync(sshConfig, `Include ${testbedEnv.TESTBED_SSH_CONFIG}\nHost beta\n  ProxyJump alpha-2fa\n`);
  const site = siteOn('beta', { ssh_config: sshConfig });
  expect(await world.json(['check'])).toMatchObject([{ error: { kind: 'login' } }]);
  const attached = onTerminal(world, `sortie run -- sh -c 'echo started; ${site.gate()}'`);
  await prints(attached, 'Password:');
  attached.type('424242\n');
  await prints(attached, 'started');
  attached.type('\x03');
  expect(await attached.done).toMatchObject({ code: 130 });
  expect(await world.json(['ls'])).toMatchObject([{ state: 'running', stale: false }]);
});

test.concurrent('jump hosts that ask for nothing need no terminal', async ({ world, siteOn, expect }) => {
  const sshConfig = join(world.root, 'ssh_config');
  siteOn('beta', { ssh_config: sshConfig });
  const address = /HostName (.*)/.exec(readFileSync(testbedEnv.TESTBED_SSH_CONFIG, 'utf8'))[1];
  const keys = `IdentityFile ${testbedEnv.TESTBED_STATE}/id_ed25519\nUserKnownHostsFile ${testbedEnv.TESTBED_STATE}/known_hosts`;
  for (const jump of ['alpha', `ada@${address}:2203`, 'alpha,alpha-login2']) {
    writeFileSync(sshConfig, `${keys}\nInclude ${testbedEnv.TESTBED_SSH_CONFIG}\nHost beta\n  ProxyJump ${jump}\n`);
    expect(await world.json(['login'])).toEqual([{ cluster: 'beta', ok: true }]);
    await world.json(['logout']);
  }
});

test.concurrent('a host that does not answer gets no job', async ({ world, siteOn, expect, onTestFinished }) => {
  (await relayTo(world, siteOn('alpha'), onTestFinished, ['ConnectTimeout 1'])).freeze();
  const run = await world.sortie(['run', '--', 'true']);
  expect(run).toMatchObject({ code: 125, stderr: expect.stringContaining('Cannot reach alpha') });
  expect(await world.json(['ls'])).toEqual([]);
});

test.concurrent('S8 another login node behind the alias knows the job', async ({ world, siteOn, expect }) => {
  const sshConfig = join(world.root, 'ssh_config');
  const leadTo = (port) => writeFileSync(sshConfig, `Port ${port}\nInclude ${testbedEnv.TESTBED_SSH_CONFIG}\n`);
  const site = siteOn('alpha', { ssh_config: sshConfig });
  leadTo(2203);
  const id = await world.submit(sh(`${site.gate()}; echo hi | tee out.txt`));
  expect(await world.json(['logout'])).toMatchObject([{ closed: true }]);
  leadTo(22);
  site.write('go');
  expect(await world.sortie(['wait', id])).toMatchObject({ code: 0 });
  expect([world.output(id, 'sortie.log'), world.output(id, 'out.txt')]).toEqual(['hi\n', 'hi\n']);
});

/** The pid of the ssh that holds the connection to a test's own relay. */
function masterBehind({ port }) {
  return Number(/"ssh",pid=(\d+)/.exec(execFileSync('ss', ['-Htnp', 'dst', `127.0.0.1:${port}`]).toString())[1]);
}
