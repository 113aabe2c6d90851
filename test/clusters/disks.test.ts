import { randomBytes } from 'node:crypto';
import { renameSync, truncateSync } from 'node:fs';
import { basename } from 'node:path';
import { ends, prints, sh, test } from '../support/site.ts';

/** Gives a site a root on one of the host's special disks, until the test is over. */
function rootOn(site, disk, onTestFinished) {
  const root = `${disk}/${basename(site.dir)}`;
  site.configure({ root });
  onTestFinished(() => site.ssh(`rm -rf ${root}`));
  return root;
}

test.concurrent('F1 an exit record and the end of a log may show late', async ({ world, siteOn, expect }) => {
  const site = siteOn('beta', { disk_lag: '10m' });
  const id = await world.submit(sh('echo early; echo late; echo made >out.txt; exit 3'));
  await site.drained(id);
  const file = (name) => `root/jobs/${id}/${name}`;
  const hide = (name) => renameSync(site.path(file(name)), site.path(basename(name)));
  const reveal = (name) => renameSync(site.path(basename(name)), site.path(file(name)));
  hide('exit');
  hide('work/out.txt');
  truncateSync(site.path(file('log')), 'early\n'.length);

  expect(await world.json(['status'])).toMatchObject({
    exitCode: null,
    detail: expect.stringContaining('exit record'),
  });
  const following = world.start(['logs', '-f', id]);
  const waiting = world.start(['wait', id]);
  await prints(following, 'early\n');
  reveal('exit');
  await ends(world, id);
  await site.ssh(`echo late >>${site.dir}/${file('log')}`);
  expect(await following.done).toMatchObject({ stdout: 'early\nlate\n' });
  reveal('work/out.txt');
  expect(await waiting.done).toMatchObject({ code: 3 });
  expect([world.output(id, 'sortie.log'), world.output(id, 'out.txt')]).toEqual(['early\nlate\n', 'made\n']);
});

test.concurrent('F2 a noexec root runs scripts, and is named when it refuses', async ({
  world,
  siteOn,
  expect,
  onTestFinished,
}) => {
  rootOn(siteOn('alpha'), '/mnt/noexec', onTestFinished);
  world.write({ 'job.sh': '#!/bin/sh\necho hi\n' }, 0o755);
  expect(await world.sortie(['run', '--script', 'job.sh'])).toMatchObject({ code: 0, stdout: 'hi\n' });
  const named = expect.stringContaining('/mnt/noexec is mounted noexec');
  expect(await world.sortie(['run', '--', './job.sh'])).toMatchObject({ code: 126, stdout: named });
  expect(await world.sortie(['check'])).toMatchObject({ stdout: named });
});

for (const bytes of [1_500_000, 5_000_000]) {
  const host = bytes < 2_000_000 ? 'alpha' : 'beta';
  test.concurrent(`F3 a full disk on ${host} is named, and nothing is left`, async ({
    world,
    siteOn,
    expect,
    onTestFinished,
  }) => {
    const site = siteOn(host);
    const root = rootOn(site, '/mnt/tiny', onTestFinished);
    world.write({ 'large.bin': randomBytes(bytes) });
    const { code, stderr } = await world.sortie(['run', '--', 'true']);
    expect(code).toBe(125);
    expect(stderr).toMatch(new RegExp(`cannot write to ${root}.*another root`, 's'));
    const [job] = await world.json(['ls']);
    expect([job.reason, await site.live(job.id)]).toEqual(['rejected', []]);
    expect(await site.admin(`cd ${root} && find packs jobs incoming -mindepth 1`)).toBe('');
  });
}

test.concurrent('F3 a job whose files exhaust the inodes says so', async ({
  world,
  siteOn,
  expect,
  onTestFinished,
}) => {
  rootOn(siteOn('alpha', { disk_lag: '0s' }), '/mnt/few-inodes', onTestFinished);
  world.write(Object.fromEntries(Array.from({ length: 60 }, (_, index) => [`${index}.txt`, ''])));
  const run = await world.sortie(['run', '--', 'echo', 'ran']);
  expect(run).toMatchObject({ code: 125, stdout: expect.stringMatching(/\/mnt\/few-inodes.*No space left/s) });
  expect(await world.json(['status'])).toMatchObject({ reason: 'setup' });
});

test.concurrent('F4 paths expand on the cluster, once', async ({ world, siteOn, expect, onTestFinished }) => {
  const site = siteOn('beta');
  const link = basename(site.dir);
  await site.ssh(`ln -s ${site.dir} ${link}`);
  onTestFinished(() => site.ssh(`rm ${link}`));
  site.configure({ root: `~/${link}/root`, paths: { CACHE: '$SCRATCH/cache' } });
  const first = await world.json(['run', ...sh('echo $CACHE >out.txt')]);
  expect([first.remoteDir, world.output(first.id, 'out.txt')]).toEqual([
    `/home/ada/${link}/root/jobs/${first.id}`,
    '/scratch/ada/cache\n',
  ]);

  site.write('where', `export DISK=${site.dir}/one`);
  site.configure({ root: '$DISK/root', login_setup: `. ${site.dir}/where` });
  const id = await world.submit(sh(`${site.gate()}; echo hi`));
  site.write('where', '');
  site.write('go');
  expect(await world.sortie(['wait', id])).toMatchObject({ code: 0 });
  expect(await world.sortie(['run', '--', 'true'])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining('$DISK is not set'),
  });
});

test.concurrent('B9 a root that only the login node has is explained', async ({
  world,
  siteOn,
  expect,
  onTestFinished,
}) => {
  rootOn(siteOn('alpha-login2', { disk_lag: '0s' }), '/mnt/login-only', onTestFinished);
  const run = await world.sortie(['run', '--', 'true']);
  expect(run).toMatchObject({ code: 125, stderr: expect.stringContaining('compute nodes can write to the root') });
});

test.concurrent('B9 a read-only root and a missing workdir are refused', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  const run = await world.sortie(['run', '--workdir', `${site.dir}/absent`, '--', 'true']);
  expect(run).toMatchObject({ code: 125, stderr: expect.stringContaining(`no folder ${site.dir}/absent`) });
  site.configure({ root: '/usr/sortie' });
  expect(await world.sortie(['run', '--', 'true'])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining('cannot write to /usr/sortie'),
  });
  expect(await world.json(['check'])).toMatchObject([{ ok: false }]);
});

test.concurrent('a root of a newer format is refused, and left alone', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.write('root/format', '2\n');
  expect(await world.sortie(['run', '--', 'true'])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining('Upgrade sortie'),
  });
  expect(await site.admin(`ls ${site.dir}/root`)).toBe('format');
});
