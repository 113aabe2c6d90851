import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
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
  await world.reaches('project', 'running');
  relay.freeze();
  site.write('second');
  await prints(running, 'running (stale)', 'stderr');
  relay.thaw();
  await prints(running, '\n2000\n');
  site.write('third');
  expect(await running.done).toMatchObject({ code: 3, stdout: log });
  expect(relay.connections).toBeLessThanOrEqual(2);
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
