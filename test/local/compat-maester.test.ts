import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { importer } from '../../src/compat/maester/importer.ts';
import { SLURM_TEMPLATE } from '../fixtures/maester-template.ts';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { prints } from '../support/site.ts';
import { test } from '../support/world.ts';

const MAESTER = ['compat', 'maester'];

/** A checkout whose jobs run on this machine, each until there is a file `go`. */
function checkOut(world) {
  world.write({
    'templates/slurm.sh': SLURM_TEMPLATE,
    'train.sh': 'until [ -e go ]; do sleep 0.2; done; cat "$1/config.json"',
    'data/toy/part': '',
  });
  Object.assign(world.env, { SORTIE_ON: 'local', SUBMIT_DATA_PARALLEL_SHARD_DEGREE: '1' });
  return {
    /** `answers` is a shell command whose output is the input. */
    maester: (args, answers = 'true') =>
      world.sortie([...MAESTER, ...args], { through: ['sh', '-c', `${answers} | "$@"`, 'sh'] }),
    has: (path) => existsSync(join(world.project, path)),
    read: (path) => readFileSync(join(world.project, path), 'utf8'),
  };
}

test.concurrent('M2: answers come from a pipe or --yes, and closed input names --yes', async ({ world, expect }) => {
  const { maester, has } = checkOut(world);
  const closed = await maester(['--dry-run', 'true']);
  expect(closed).toMatchObject({ code: 2, stderr: expect.stringContaining('Add --yes') });
  expect(await maester(['--validate-only', '--yes'])).toMatchObject({ code: 0, stderr: '' });
  expect(has('jobs')).toBe(false);
  expect(await maester(['--dry-run', 'true'], 'yes')).toMatchObject({ code: 0, stderr: '' });
  expect(has('jobs/default_job/slurm.sh')).toBe(true);
  expect(await world.json(['ls'])).toEqual([]);
});

test.concurrent('M2: a no to any question exits with 1, and changes nothing', async ({ world, expect }) => {
  const { maester, read } = checkOut(world);
  world.write({ 'jobs/default_job/config.json': 'old' });
  for (const [index, answers] of ['n', 'Y\\n', 'y\\ny\\nn'].entries()) {
    const { code, stdout } = await maester([], `printf '${answers}\\n'`);
    expect([code, stdout.split('(y/N)').length - 1]).toEqual([1, index + 1]);
  }
  expect(read('jobs/default_job/config.json')).toBe('old');
});

test.concurrent('Ctrl-C at a question exits with 130', async ({ world, expect }) => {
  checkOut(world);
  const terminal = onTerminal(world, 'sortie compat maester');
  await prints(terminal, 'Check these settings?');
  terminal.type('y\n');
  await prints(terminal, 'Submit the job?');
  terminal.type('\x03');
  expect(await terminal.done).toMatchObject({ code: 130, stdout: expect.stringContaining('Nothing was submitted') });
});

test.concurrent('M4: config.json is kept while its job is not over, and the id is saved', async ({ world, expect }) => {
  const { maester, read } = checkOut(world);
  const job = JSON.parse((await world.sortie(['compat', '--json', 'maester', '-y', '--seq-len', '1'])).stdout);
  expect(read('jobs/default_job/job_ids.txt')).toBe(`${job.nativeId} ${job.id}\n`);
  for (const more of [['--dry-run'], ['--dump-dir', join(world.project, 'jobs')]]) {
    const refused = await maester(['-y', '--seq-len', '2', ...more]);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining(`sortie cancel ${job.id}`) });
  }
  const same = await maester(['-y', '--seq-len', '1', '--dry-run']);
  expect(same).toMatchObject({ code: 0, stderr: expect.stringContaining(`${job.id} is`) });
  world.write({ go: '' });
  await world.sortie(['wait', job.id]);
  expect(world.output(job.id, 'sortie.log')).toContain('"seq_len": 1');
  expect((await maester(['-y', '--seq-len', '2', '--dry-run'])).code).toBe(0);
  expect(read('jobs/default_job/config.json')).toContain('"seq_len": 2');
});

test.concurrent('M5: every missing data folder fails the checks, whatever its name', async ({ world, expect }) => {
  const { maester, has } = checkOut(world);
  const result = await maester(['-y', '--dataset.data-dirs', 'Warning,data/toy,gone']);
  expect(result).toMatchObject({ code: 1, stdout: expect.stringMatching(/\n- .*"Warning".*\n- .*"gone".*\n$/) });
  expect(has('jobs')).toBe(false);
});

test.concurrent('M7: a nested dump_dir is made, with the folders that the keys name', async ({ world, expect }) => {
  const { maester } = checkOut(world);
  await maester('-y --dry-run --dump-dir a/b --checkpoint-folder saved --enable-tensorboard true'.split(' '));
  const names = readdirSync(join(world.project, 'a/b/default_job')).sort();
  expect(names).toEqual(['config.json', 'logs', 'saved', 'slurm.sh', 'tb']);
});

test.concurrent("a mistake in sortie's own settings leaves no job folder", async ({ world, expect }) => {
  const { maester, has } = checkOut(world);
  world.write({ 'sortie.toml': '[defaults]\ngpsu = 1' });
  expect(await maester(['-y'])).toMatchObject({ code: 2, stderr: expect.stringContaining('gpsu') });
  expect(has('jobs')).toBe(false);
});

test.concurrent('an imported job gives the trainer the same config.json', async ({ world, expect }) => {
  const { maester, read } = checkOut(world);
  delete world.env.SUBMIT_DATA_PARALLEL_SHARD_DEGREE;
  const toml = 'container = ""\ndump_dir = "a b"\nmax_grad_norm = 1.0\n[dataset]\nbos_token = 2';
  world.write({ 'configs/small.toml': toml });
  world.write({ torchrun: '#!/bin/sh\ncat "$2/config.json"' }, 0o755);
  const { config } = importer.convert(join(world.project, 'configs/small.toml'), world.project, {});
  world.write({ 'sortie.toml': stringify(config) });
  await maester(['-y', '--dry-run', '--config-file', 'configs/small.toml']);
  const expected = JSON.parse(read('a b/default_job/config.json'));
  const env = { PATH: `${world.project}:${world.env.PATH}` };
  const { stdout } = await world.sortie(['run', 'small', '--gpus', '0', '--set', '+seq_len=4'], { env });
  expect(JSON.parse(stdout)).toEqual({ ...expected, seq_len: 4 });
  expect(stdout).toContain('"max_grad_norm":1.0');
});
