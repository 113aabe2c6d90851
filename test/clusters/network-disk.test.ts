import { readdirSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test as base, prints, type Site, sh } from '../support/site.ts';
import { hostPath } from '../support/testbed.ts';
import { until } from '../support/world.ts';

/** `site` is alpha, with its root on the disk that caches attributes and has no hard links. */
const test = base.extend<{ site: Site }>({
  site: async ({ world, siteOn }, use) => {
    const site = siteOn('alpha');
    site.configure({ root: rootOf(site) });
    await use(site);
    await world.dispose();
    world.dispose = async () => {};
    rmSync(hostPath('alpha', rootOf(site)), { recursive: true, force: true, maxRetries: 3 });
  },
});

function rootOf(site: Site): string {
  return `/mnt/fuse/${basename(site.dir)}`;
}

test.concurrent('only what a job wrote comes home, and gc then takes its folder', async ({ world, site, expect }) => {
  world.write({ untouched: 'u', edited: 'old', from: 'b', to: 'a' });
  symlinkSync('nowhere', join(world.project, 'dangling'));
  const job = await world.json(['run', ...sh('printf new >edited; mv from to')]);
  expect([job.state, world.outputs(job.id).sort()]).toEqual(['succeeded', ['edited', 'to']]);
  expect([world.output(job.id, 'edited'), world.output(job.id, 'to')]).toEqual(['new', 'b']);
  expect(await world.json(['gc'])).toMatchObject({ removed: [{ id: job.id }] });
  expect(readdirSync(hostPath('alpha', `${rootOf(site)}/jobs`))).toEqual([]);
});

test.concurrent('a cancelled job brings home its last words and files', async ({ world, site, expect }) => {
  const line = `trap 'echo saving; echo last >state; exit' TERM; echo first >state; echo up; ${site.gate()}`;
  const running = world.start(['run', ...sh(line)]);
  await prints(running, 'up\n');
  await world.json(['pull']);
  const [{ id }] = await world.json(['cancel', 'project']);
  expect(await running.done).toMatchObject({ code: 143, stdout: expect.stringContaining('saving\n') });
  expect(world.output(id, 'state')).toBe('last\n');
});

test.concurrent('a retry on another node tells the project from the outputs', async ({ world, site, expect }) => {
  world.write({ input: 'i' });
  // A hold takes effect once the job is back in the queue.
  const line = `echo "$SLURMD_NODENAME" >>nodes; [ "$SORTIE_ATTEMPT" = 2 ] || { scontrol uhold "$SLURM_JOB_ID"; exit 1; }`;
  const sent = await world.json(['run', '-d', '--retries', '1', '--sbatch=--nodelist=alpha-n1', ...sh(line)]);
  await until(
    'the requeue',
    async () => (await site.field(sent, 'JobState')) === 'PENDING' && (await site.field(sent, 'Restarts')) === '1',
  );
  await site.admin(`scontrol update jobid=${sent.nativeId} ReqNodeList=alpha-n2; scontrol release ${sent.nativeId}`);
  const job = await world.json(['wait', sent.id]);
  expect([job.state, world.outputs(job.id)]).toEqual(['succeeded', ['nodes']]);
  expect(world.output(job.id, 'nodes')).toBe('alpha-n1\nalpha-n2\n');
});

test.concurrent('two nodes write one log and one folder', async ({ world, site: _, expect }) => {
  const run = await world.sortie(['run', '--nodes', '2', ...sh('echo "$SLURMD_NODENAME" | tee "$SLURMD_NODENAME"')]);
  expect([run.code, run.stdout.split('\n').sort()]).toEqual([0, ['', '0: alpha-n1', '1: alpha-n2']]);
  expect(world.outputs((await world.json(['status'])).id).sort()).toEqual(['alpha-n1', 'alpha-n2']);
});

test.concurrent('each task of a sweep runs once, and is gathered', async ({ world, site, expect }) => {
  world.write({ input: 'i' });
  const line = `echo {{n}} >>${site.dir}/ran; echo {{n}} >result`;
  const job = await world.json(['run', '--sweep', 'n=1..4', ...sh(line)]);
  expect([job.state, site.lines('ran').sort()]).toEqual(['succeeded', ['1', '2', '3', '4']]);
  expect(world.outputs(job.id).filter((path) => /result|input/.test(path))).toHaveLength(4);
  expect(await world.json(['gc'])).toMatchObject({ removed: [{ id: job.id }] });
});

test.concurrent('of two entrants that claim one race, one runs', async ({ world, site, expect }) => {
  const job = await world.json(['run', '--on', 'alpha/main,alpha/hidden', ...sh(`echo ran >>${site.dir}/ran`)]);
  await site.drained(job.id, `${job.id}-e1`);
  expect([job.state, site.lines('ran')]).toEqual(['succeeded', ['ran']]);
});

test.concurrent('two jobs share one prepared environment, and the second waits for the first', async ({
  world,
  site,
  expect,
}) => {
  site.configure({ prepare: `echo built >>${site.dir}/builds; mkdir -p node_modules` });
  const first = await world.submit(sh('echo made >result'));
  const second = await world.sortie(['run', '--after', first, '--', 'echo', 'next']);
  expect(second).toMatchObject({ code: 0, stdout: expect.stringContaining('next\n') });
  expect(site.lines('builds')).toEqual(['built']);
});

test.concurrent("a script's files come home, and not the stub that sbatch read", async ({ world, site, expect }) => {
  world.write({ 'job.sh': '#!/bin/sh\n#SBATCH -o logs/out -e err\necho data; echo complaint >&2\n' });
  const { id } = await world.json(['run', '--script', 'job.sh']);
  expect(world.outputs(id).map((path) => [path, world.output(id, path)])).toEqual([
    ['err', 'complaint\n'],
    ['logs/out', 'data\n'],
  ]);
  expect(await world.json(['gc'])).toMatchObject({ removed: [{ id }] });
  expect(readdirSync(hostPath('alpha', `${rootOf(site)}/jobs`))).toEqual([]);
});
