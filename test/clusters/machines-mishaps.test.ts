import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { placeOn } from '../../src/backends/process/ssh/discover.ts';
import { sshMachine } from '../../src/backends/process/ssh/machine.ts';
import type { SshCluster } from '../../src/model/cluster.ts';
import { linesIn } from '../contract/experiments.ts';
import { sh } from '../contract/jobs.ts';
import { HOLD, placeOf, test, waitsFor } from '../support/machines.ts';
import { boxesOf, sharedFolder, sshCluster, standInGpus } from '../support/ssh-target.ts';
import { admin, testbedEnv } from '../support/testbed.ts';
import { until } from '../support/world.ts';

for (const disk of ['their own disks', 'one shared disk']) {
  test.concurrent(`--from, --after and gc work on machines with ${disk}`, async ({ world, expect }) => {
    const { settings, useOutside } = standInGpus();
    const isShared = disk === 'one shared disk';
    world.use(
      'lab',
      sshCluster(['box1', 'box2'], { ...settings, ...(isShared && { root: `${sharedFolder().path}/root` }) }),
    );
    useOutside('box1', 0, 1, 2, 3);
    const first = await world.submit(['--gpus', '1', ...sh('sleep 2; uname -n >model')]);
    useOutside('box1');
    const second = await world.submit(['--from', first, '--gpus', '1', ...sh('cat "$SORTIE_FROM/model"; uname -n')]);
    for (const id of [first, second]) expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
    expect(world.output(second, 'sortie.log')).toBe(`box2\n${isShared ? 'box1' : 'box2'}\n`);
    expect((await world.json(['gc'])).removed).toHaveLength(2);
  });
}

test.concurrent('a machine that is down makes only its own jobs stale', async ({ world, expect }) => {
  const config = join(world.root, 'ssh_config');
  const aliases = readFileSync(testbedEnv.TESTBED_SSH_CONFIG, 'utf8');
  writeFileSync(config, aliases);
  world.use('lab', sshCluster(['box1', 'box2'], { ...standInGpus().settings, ssh_config: config }));
  const submit = () => world.submit(['--gpus', '2', ...HOLD]);
  const [first, second] = [await submit(), await submit()];
  expect([await placeOf(world, first), await placeOf(world, second)]).toEqual(['box1 0,1', 'box2 0,1']);

  // As when it is switched off: ssh hears nothing until it gives up.
  writeFileSync(config, `Host box1\n  ProxyCommand sleep 30\n  ConnectTimeout 4\n${aliases}`);
  await until('a stale job', async () => (await world.json(['status', first])).stale);
  expect(await world.json(['status', first])).toMatchObject({
    state: 'running',
    staleBecause: expect.stringMatching(/^box1: /),
  });
  expect(await world.json(['status', second])).toMatchObject({ state: 'running', stale: false });
  expect(await placeOf(world, await submit())).toBe('box2 2,3');
  writeFileSync(config, `Host box1\n  ProxyCommand sleep 60\n  ConnectTimeout 60\n${aliases}`);
  expect(await world.json(['clusters', '--timeout', '15s'])).toMatchObject([
    { ok: true, jobs: { running: 2, waiting: 0 }, notes: [expect.stringMatching(/^box1: /)] },
  ]);
  writeFileSync(config, aliases);
  expect(await world.json(['cancel', first])).toMatchObject([{ state: 'cancelled' }]);
});

for (const moment of ['before', 'after']) {
  test.concurrent(`a reply that is lost ${moment} the start leaves one job on one machine`, async ({
    world,
    expect,
  }) => {
    const { settings, useOutside } = standInGpus();
    const folder = sharedFolder();
    // The first setsid that starts a job ends its own ssh connection, and makes box2 the better machine.
    const cut = `echo 0 1 2 3 >"$STAND_IN_GPUS/box1"; pid=$(cat ${folder.path}/sshd); kill "$pid"`;
    const once = moment === 'before' ? `${cut}; exit` : `/usr/bin/setsid "$@"; sleep 1; ${cut}; exit`;
    const setsid = `#!/bin/sh\ncase "$*" in */start.sh*) if mkdir ${folder.path}/once; then ${once}; fi ;; esac\nexec /usr/bin/setsid "$@"\n`;
    writeFileSync(join(folder.clientPath, 'setsid'), setsid, { mode: 0o755 });
    const findSshd = `p=$$; until [ "$(cat /proc/$p/comm)" = sshd ]; do p=$(ps -o ppid= -p $p | tr -d ' '); done; [ "$(uname -n)" != box1 ] || echo $p >${folder.path}/sshd`;
    const login_setup = `${settings.login_setup}; ${findSshd}; export PATH=${folder.path}:$PATH`;
    world.use('lab', sshCluster(['box1', 'box2'], { login_setup }));
    const run = await world.sortie(['run', '-d', '--gpus', '1', ...sh(`uname -n >>${folder.path}/ran`)]);
    expect(run).toMatchObject({ code: 0, stderr: expect.stringContaining('Looking whether') });
    useOutside('box1');
    const job = await world.json(['wait', run.stdout.trim()]);
    expect([job.state, linesIn(folder, 'ran'), boxesOf(job)]).toEqual(['succeeded', ['box1'], ['box1']]);
  });
}

test.concurrent('a GPU is freed when its job is killed, and a cleaner of /tmp stops no queue', async ({
  world,
  other,
  expect,
}) => {
  const { settings } = standInGpus();
  for (const laptop of [world, other]) laptop.use('lab', sshCluster('box2', settings));
  const holder = await world.json(['run', '-d', '--gpus', 'rtx4090', ...HOLD]);
  await placeOf(world, holder.id);
  const next = await other.json(['run', '-d', '--gpus', 'rtx4090', ...HOLD]);
  await waitsFor(other, next.id, /other jobs hold 1 GPU/);
  await admin('box2', `su ada -c 'rm -r "$(readlink /proc/${next.nativeId}/fd/6)"; kill -KILL ${holder.nativeId}'`);
  expect(await placeOf(other, next.id)).toBe('box2 3');
  expect(await world.json(['status', holder.id])).toMatchObject({ state: 'lost' });
});

test.concurrent("a sweep's waiting tasks can be cancelled, one or all", async ({ world, expect }) => {
  world.use('lab', sshCluster('box1', standInGpus().settings));
  await placeOf(world, await world.submit(['--gpus', 'h100:3', ...HOLD]));
  const id = await world.submit(['--gpus', 'h100:1', '--sweep', 'n=1..5', ...HOLD]);
  await waitsFor(world, id, /5 queued.*other jobs hold 3 GPUs/);
  expect(await world.json(['cancel', `${id}.1`])).toMatchObject([{ state: 'cancelled' }]);
  expect(await world.json(['cancel', id])).toMatchObject([{ state: 'cancelled', startedAt: null }]);
});

test.concurrent('where logind ends processes at logout, a job needs lingering and gets a scope', async ({
  world,
  expect,
}) => {
  // The boxes have no systemd, so these stand in for its programs.
  const { path, clientPath } = sharedFolder();
  const programs = {
    busctl: 'echo b true',
    loginctl: `[ -e ${path}/off ] && echo Linger=no || echo Linger=yes`,
    'systemd-run': 'export SCOPE="$1 $2"; shift 3; exec "$@"',
  };
  for (const [name, line] of Object.entries(programs))
    writeFileSync(join(clientPath, name), `#!/bin/sh\n${line}\n`, { mode: 0o755 });
  writeFileSync(join(clientPath, 'off'), '');
  world.use('lab', sshCluster('box1', { login_setup: `export PATH=${path}:$PATH XDG_SESSION_ID=1` }));
  const run = () => world.sortie(['run', ...sh('echo $SCOPE')]);
  expect(await run()).toMatchObject({ code: 125, stderr: expect.stringContaining('enable-linger') });
  expect((await world.sortie(['check'])).stdout).toContain('KillUserProcesses');
  rmSync(join(clientPath, 'off'));
  expect(await run()).toMatchObject({ code: 0, stdout: '--user --scope\n' });
});

test.concurrent('check warns of a machine that is a login node', async ({ world, expect }) => {
  world.use('lab', sshCluster('alpha-bare'));
  const [{ findings }] = await world.json(['check']);
  expect(findings).toContainEqual(expect.objectContaining({ subject: 'scheduler', level: 'warning' }));
});

test.concurrent('a job starts where setsid cannot fork', async ({ world, expect }) => {
  const { path, clientPath } = sharedFolder();
  writeFileSync(join(clientPath, 'setsid'), '#!/bin/sh\n[ "$1" != -f ] && exec /usr/bin/setsid "$@"\n', {
    mode: 0o755,
  });
  world.use('lab', sshCluster('box1', { login_setup: `export PATH=${path}:$PATH` }));
  const id = await world.submit(HOLD);
  await world.json(['logout']);
  expect(await placeOf(world, id)).toBe('box1 ');
  expect(await world.json(['status', id])).toMatchObject({ state: 'running' });
});

test.concurrent('a job that is found on a shared disk is placed only on its own machine', async ({ world, expect }) => {
  const root = `${sharedFolder().path}/root`;
  world.use('lab', sshCluster('box2', { root }));
  const { id, nativeId } = await world.json(['run', '--', 'true']);
  const sshConfig = testbedEnv.TESTBED_SSH_CONFIG;
  const cluster: SshCluster = { type: 'ssh', name: 'lab', ssh: ['box1', 'box2'], sshConfig, root, pollSeconds: 1 };
  const surroundings = { home: world.home, env: world.env, prompting: { allowed: false }, onNote: () => {} };
  const found = [{ id }, { id: 'never-started' }];
  const [first, second] = cluster.ssh.map((alias) => placeOn(sshMachine(cluster, alias, surroundings), found));
  expect([await first, await second]).toEqual([[], [{ id, placement: { nativeId, root, site: 'box2' } }]]);
});
