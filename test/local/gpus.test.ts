import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sh } from '../contract/jobs.ts';
import { test, until } from '../support/world.ts';

const STAND_INS = join(import.meta.dirname, '../support/stand-ins');
const SHOW = 'echo "gpus $CUDA_VISIBLE_DEVICES of $PET_NPROC_PER_NODE"';

const putFirstOnPath = (world, folder) => Object.assign(world.env, { PATH: `${folder}:${world.env.PATH}` });

test.concurrent('says so when the machine has no GPUs', async ({ world, expect }) => {
  // As on a machine with the tool and no driver. It also hides any real GPUs.
  mkdirSync(join(world.root, 'bin'));
  writeFileSync(join(world.root, 'bin/nvidia-smi'), '#!/bin/sh\nexit 9\n', { mode: 0o755 });
  putFirstOnPath(world, join(world.root, 'bin'));
  const run = await world.sortie(['run', '--gpus', '1', '--', 'echo', 'ran']);
  expect(run).toMatchObject({ code: 125, stdout: '', stderr: expect.stringMatching(/no GPUs.*\n.*--on/) });
});

test.concurrent('picks free devices, by type and among the visible ones', async ({ world, expect }) => {
  putFirstOnPath(world, STAND_INS);
  const run = (gpus, env = {}) => world.sortie(['run', '--gpus', gpus, ...sh(SHOW)], { env });
  expect((await run('H100:2')).stdout).toBe('gpus 0,2 of 2\n');
  expect((await run('rtx4090')).stdout).toBe('gpus 3 of 1\n');
  expect((await run('1', { CUDA_VISIBLE_DEVICES: '1,2' })).stdout).toBe('gpus 2 of 1\n');
  expect(await run('h100:4')).toMatchObject({ code: 125, stderr: expect.stringContaining('HBM3 (busy)') });
});

test.concurrent('never gives one device to two jobs, and lets a job wait for one', async ({ world, expect }) => {
  putFirstOnPath(world, STAND_INS);
  const submit = () => world.sortie(['run', '-d', '--gpus', '1', ...sh(`${SHOW}; sleep 100`)]);
  const deviceOf = async (id) => {
    await world.prints(id, 'gpus');
    return (await world.sortie(['logs', id])).stdout.split(' ')[1];
  };
  const runs = await Promise.all([1, 2, 3, 4].map(submit));
  const ids = runs.map(({ stdout }) => stdout.trim());
  const waiting = await until('one job to wait', async () => {
    const jobs = await world.json(['ls']);
    const others = jobs.filter(({ state }) => state !== 'running');
    return others.length === 1 && /hold 3 GPUs/.test(others[0].detail) && others[0].id;
  });
  const running = ids.filter((id) => id !== waiting);
  const devices = await Promise.all(running.map(deviceOf));
  expect(devices.toSorted()).toEqual(['0', '2', '3']);

  await world.json(['cancel', running[0]]);
  expect(await deviceOf(waiting)).toBe(devices[0]);
});

test.concurrent('refuses a job that would overrule the devices that it is given', async ({ world, expect }) => {
  putFirstOnPath(world, STAND_INS);
  world.write({ 'job.env': 'CUDA_VISIBLE_DEVICES=1\n' });
  for (const flags of [
    ['--env', 'CUDA_VISIBLE_DEVICES=1'],
    ['--env-file', 'job.env'],
  ]) {
    const run = await world.sortie(['run', '--gpus', '1', ...flags, ...sh(SHOW)]);
    expect(run).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('sets CUDA_VISIBLE_DEVICES') });
  }
});

test.concurrent('a command that has entered a job loses its GPU with the job', async ({ world, expect }) => {
  putFirstOnPath(world, STAND_INS);
  const id = await world.submit(['--gpus', '1', '--', 'sleep', '300']);
  expect(await world.sortie(['exec', id, ...sh('exit 7')])).toMatchObject({
    code: 7,
    stderr: expect.not.stringContaining('ended'),
  });
  const entered = join(world.root, 'entered');
  // The child has a session of its own, and would keep the output open.
  const exec = world.sortie(['exec', id, ...sh(`setsid sh -c ': >${entered}; sleep 200; echo outlived' & wait`)]);
  await until('the command to start', () => existsSync(entered));
  await world.json(['cancel', id]);
  expect(await exec).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining('is over') });
});
