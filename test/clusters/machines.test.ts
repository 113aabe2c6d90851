import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { linesIn } from '../contract/experiments.ts';
import { sh } from '../contract/jobs.ts';
import { HOLD, placeOf, test, waitsFor } from '../support/machines.ts';
import { sharedFolder, sshCluster, standInGpus } from '../support/ssh-target.ts';
import { admin, testbed, testbedEnv } from '../support/testbed.ts';
import { until } from '../support/world.ts';

test.concurrent('jobs of two users wait their turn, in order, with both laptops off', async ({
  world,
  other,
  expect,
}) => {
  const { settings } = standInGpus();
  world.use('lab', sshCluster('box1', settings));
  other.use('lab', sshCluster('box1-bob', settings));
  const folder = sharedFolder();
  const note = (word) => sh(`umask 0; echo ${word} $CUDA_VISIBLE_DEVICES >>${folder.path}/order`);
  const gate = `echo up; until [ -e ${folder.path}/go ]; do sleep 0.1; done`;
  await world.prints(await world.submit(['--gpus', 'h100:2', ...sh(gate)]), 'up');
  const large = await other.submit(['--gpus', 'h100:3', ...note('large')]);
  const dropped = await world.submit(['--gpus', 'h100:1', ...note('dropped')]);
  // A GPU is free, but the large job came first.
  const small = await world.submit(['--gpus', 'h100:1', ...note('small')]);
  await waitsFor(other, large, /3 GPUs on box1-bob: other jobs hold 2 GPUs\.$/);
  await waitsFor(world, small, /behind 2 jobs/);
  expect(await world.json(['why', small])).toMatchObject({
    waitingHelps: 'yes',
    cause: expect.stringMatching(/behind 2 jobs/),
  });
  expect(await world.json(['clusters'])).toMatchObject([
    {
      type: 'ssh',
      jobs: { running: 1, waiting: 2 },
      queues: [{ name: 'box1', running: 1, waiting: 3, freeGpus: 2, totalGpus: 4 }],
    },
  ]);
  expect(await world.json(['cancel', dropped])).toMatchObject([{ state: 'cancelled', startedAt: null }]);
  expect(await admin('box1', 'ls -R /tmp/sortie-gpus.*')).not.toContain('project');

  for (const laptop of [world, other]) await laptop.json(['logout']);
  writeFileSync(join(folder.clientPath, 'go'), '');
  await until('both jobs', () => linesIn(folder, 'order').length === 2);
  expect(linesIn(folder, 'order')).toEqual(['large 0,1,2', 'small 0']);
  expect(await other.json(['wait', large])).toMatchObject({ state: 'succeeded' });
});

test.concurrent('sweeps of two users never share a GPU', async ({ world, other, expect }) => {
  const { settings } = standInGpus();
  world.use('lab', sshCluster('box2', settings));
  other.use('lab', sshCluster('box2-bob', settings));
  const { path } = sharedFolder();
  const alone = `mkdir ${path}/$CUDA_VISIBLE_DEVICES && sleep 0.5 && rmdir ${path}/$CUDA_VISIBLE_DEVICES`;
  const sweeps = [world, other].map((laptop) =>
    laptop.json(['run', '--gpus', 'h100:1', '--sweep', 'n=1..6', ...sh(alone)]),
  );
  expect(await Promise.all(sweeps)).toMatchObject([{ state: 'succeeded' }, { state: 'succeeded' }]);
});

test.concurrent('GPUs in use outside sortie are left alone, and block no smaller job', async ({ world, expect }) => {
  const { settings, useOutside } = standInGpus();
  world.use('lab', sshCluster('box1', settings));
  useOutside('box1', 0);
  const large = await world.submit(['--gpus', 'h100:3', ...HOLD]);
  await waitsFor(world, large, /programs outside sortie use 1 GPU/);
  expect(await world.json(['why', large])).toMatchObject({ waitingHelps: 'blocked' });
  expect((await world.sortie(['run', '--gpus', 'h100:2', ...sh('echo $CUDA_VISIBLE_DEVICES')])).stdout).toBe('1,2\n');
  useOutside('box1');
  expect(await placeOf(world, large)).toBe('box1 0,1,2');
  expect(
    (await world.sortie(['run', ...sh('echo "[$CUDA_VISIBLE_DEVICES]"; printenv CUDA_VISIBLE_DEVICES')])).stdout,
  ).toBe('[]\n\n');
});

test.concurrent('a request that no machine can meet is refused at once', async ({ world, expect }) => {
  world.use('lab', sshCluster(['box1', 'box2']));
  for (const [flags, said] of [
    [['--gpus', '5'], /needs 5 GPUs. box1 has: .*\n.*box2 has: /],
    [['--memory', '900T'], /box1 has only .* of memory/],
  ] as const) {
    expect(await world.sortie(['run', ...flags, '--', 'true'])).toMatchObject({
      code: 125,
      stderr: expect.stringMatching(said),
    });
  }
});

test.concurrent('a job goes to the machine with room, or else with the shortest queue', async ({ world, expect }) => {
  const { settings, useOutside } = standInGpus();
  world.use('lab', sshCluster(['box1', 'box2'], settings));
  useOutside('box1', 0);
  const submit = () => world.submit(['--gpus', 'h100:2', ...HOLD]);
  const first = await submit();
  expect(await placeOf(world, first)).toBe('box2 0,1');
  expect(await placeOf(world, await submit())).toBe('box1 1,2');
  const [third, fourth, fifth] = [await submit(), await submit(), await submit()];
  await waitsFor(world, third, /on box2/);
  await waitsFor(world, fourth, /on box2/);
  await waitsFor(world, fifth, /on box1/);
  await world.json(['cancel', first]);
  expect(await placeOf(world, third)).toBe('box2 0,1');
});

test.concurrent('a reboot ends running and waiting jobs, and frees their GPUs', async ({ world, expect }) => {
  const { settings } = standInGpus();
  world.use('lab', sshCluster('box3', settings));
  const running = await world.submit(['--gpus', '4', ...HOLD]);
  await placeOf(world, running);
  const waiting = await world.submit(['--gpus', '1', ...HOLD]);
  const sweep = await world.submit(['--sweep', 'n=1,2', '--max-parallel', '1', ...HOLD]);
  const warned = await world.json(['run', '-d', ...HOLD]);
  await placeOf(world, warned.id);
  // As an orderly shutdown does.
  await admin('box3', `kill ${warned.nativeId}; until [ -e ${warned.remoteDir}/exit ]; do sleep 0.1; done`);
  await world.json(['logout']);
  await testbed('reboot', 'box3');

  const restarted = (how) => ({
    state: 'failed',
    reason: 'node',
    exitCode: 125,
    detail: `box3 has restarted, and the job ${how}.`,
  });
  expect(await world.json(['wait', running])).toMatchObject(restarted('had not finished'));
  expect(world.output(running, 'sortie.log')).toBe('on box3 gpus 0,1,2,3.\n');
  expect(await world.json(['status', warned.id])).toMatchObject(restarted('had not finished'));
  expect(await world.json(['status', waiting])).toMatchObject(restarted('was still waiting'));
  expect(await world.json(['status', sweep])).toMatchObject({
    state: 'failed',
    reason: 'node',
    detail: expect.stringMatching(/2 failed/),
  });
  expect(await world.json(['run', '--gpus', '4', '--', 'true'])).toMatchObject({ state: 'succeeded' });
});

test.concurrent('a race is won by the machine that has a free GPU', async ({ world, expect }) => {
  const { settings, useOutside } = standInGpus();
  useOutside('box1', 0, 1, 2, 3);
  world.configure({ clusters: { full: sshCluster('box1', settings), free: sshCluster('box2', settings) } });
  const job = await world.json(['run', '--on', 'full,free', '--gpus', '1', '--', 'uname', '-n']);
  expect(job).toMatchObject({ state: 'succeeded', cluster: 'free' });
  expect(world.output(job.id, 'sortie.log')).toBe('box2\n');
  await until(
    'the loser to leave its queue',
    async () => (await world.json(['clusters', 'full']))[0].queues[0].waiting === 0,
  );
});

test.concurrent('init tells a plain machine from a Slurm cluster', async ({ world, expect }) => {
  await world.json(['init', '--ssh-config', testbedEnv.TESTBED_SSH_CONFIG, 'box1', 'alpha-bare']);
  expect(parse(readFileSync(world.configFile, 'utf8')).clusters).toMatchObject({
    box1: { type: 'ssh', ssh: 'box1' },
    'alpha-bare': { type: 'slurm' },
  });
  const [{ ok, findings }] = await world.json(['check', 'box1']);
  expect([ok, findings.find(({ subject }) => subject === 'gpus').message]).toEqual([
    true,
    expect.stringContaining('H100'),
  ]);
});

test.concurrent('--on HOST runs on a plain machine, and never on a login node', async ({ world, expect }) => {
  // This ssh reads the testbed's aliases, and one that the test can point elsewhere.
  const [bin, config] = [join(world.root, 'bin'), join(world.root, 'ssh_config')];
  const real = execFileSync('sh', ['-c', 'command -v ssh'], { encoding: 'utf8' }).trim();
  const aliases = readFileSync(testbedEnv.TESTBED_SSH_CONFIG, 'utf8');
  const point = (alias) => writeFileSync(config, aliases.replace(`Host ${alias}\n`, 'Host there\n'));
  mkdirSync(bin);
  writeFileSync(join(bin, 'ssh'), `#!/bin/sh\nexec ${real} -F ${config} "$@"\n`, { mode: 0o755 });
  world.env.PATH = `${bin}:${world.env.PATH}`;
  const run = (on) => world.sortie(['run', '--on', on, ...sh('echo "$(uname -n) $SLURM_JOB_ID"')]);

  point('box1');
  expect(await run('there')).toMatchObject({ code: 0, stdout: 'box1 \n' });
  expect(await run('box2,box2-bob')).toMatchObject({ code: 0, stdout: 'box2 \n' });
  const { id } = (await world.json(['ls'])).find(({ cluster }) => cluster === 'there');
  point('alpha-bare');
  expect(await run('there')).toMatchObject({ code: 0, stdout: expect.stringMatching(/ \d+\n/) });
  expect(await world.sortie(['rerun', id])).toMatchObject({ code: 2, stderr: expect.stringContaining('--on') });
});
