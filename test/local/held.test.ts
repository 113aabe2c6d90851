import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sh } from '../contract/jobs.ts';
import { exited, killKeeper } from '../support/keeper.ts';
import { test, until } from '../support/world.ts';

const gate = (world) => `until [ -e ${world.root}/go ]; do sleep 0.1; done`;
const openGate = (world) => writeFileSync(join(world.root, 'go'), '');

/** A job whose turn has come, and whose keeper has died. */
async function orphan(world, args, env) {
  const first = await world.submit(['--', 'sleep', '300']);
  const id = await world.submit(['--after-any', first, ...args], { env });
  await killKeeper(world, id);
  const { nativeId } = JSON.parse(recordText(world, first)).placement;
  process.kill(Number(nativeId), 'SIGTERM');
  await exited(nativeId);
  return id;
}

function recordText(world, id) {
  const jobs = join(world.home, 'jobs');
  return readFileSync(
    join(
      jobs,
      readdirSync(jobs).find((file) => file.endsWith(`${id}.json`)),
    ),
    'utf8',
  );
}

function staysHeld(world, id, words, options) {
  return until(`${id} to say ${words}`, async () => {
    const job = await world.json(['status', id], options);
    if (job.state !== 'queued') throw new Error(`It was sent: ${JSON.stringify(job)}`);
    return job.detail.includes(words);
  });
}

test.concurrent('a held job runs with the secrets and variables that it was submitted with, or stays held', async ({
  world,
  expect,
}) => {
  const cwd = join(world.root, 'other');
  mkdirSync(cwd);
  const env = { TOKEN: 'first-token', DATA: 'first-data', SSH_AUTH_SOCK: '/gone' };
  const id = await orphan(world, ['--secret', 'TOKEN', ...sh('echo "$TOKEN $DATA [$EXTRA]"')], env);
  expect(recordText(world, id)).not.toMatch(/first-(token|data)/);

  await staysHeld(world, id, 'has TOKEN as at', { cwd, env: { ...env, TOKEN: 'another' } });
  await staysHeld(world, id, 'has DATA as at', { cwd, env: { ...env, DATA: undefined } });
  await staysHeld(world, id, 'has PATH as at', { cwd, env: { ...env, PATH: `${cwd}:${world.env.PATH}` } });
  await world.json(['wait', id], { cwd, env: { ...env, EXTRA: 'not its own', SSH_AUTH_SOCK: '/new' } });
  expect(world.output(id, 'sortie.log')).toBe('first-token first-data []\n');
  await until('the digests to go', () => !recordText(world, id).includes('fingerprint'));
});

test.concurrent('a held job does not take an env file that has changed', async ({ world, expect }) => {
  world.write({ keys: 'LR=1' });
  const id = await orphan(world, ['--env-file', 'keys', ...sh('echo $LR')], {});
  world.write({ keys: 'LR=2' });
  await staysHeld(world, id, 'has LR as at', {});
  world.write({ keys: 'LR=1' });
  await world.json(['wait', id]);
  expect(world.output(id, 'sortie.log')).toBe('1\n');
});

test.concurrent('--from waits for its job, and needs its success unless --after-any says otherwise', async ({
  world,
  expect,
}) => {
  const write = `echo half >model; ${gate(world)}`;
  const good = await world.submit(sh(`${write}; echo whole >model`));
  const bad = await world.submit(sh(`${write}; exit 1`));
  const read = sh('cat "$SORTIE_FROM/model"');
  const heirs = [];
  for (const flags of [
    ['--from', good],
    ['--from', bad],
    ['--from', bad, '--after-any', bad],
  ])
    heirs.push(await world.submit([...flags, ...read]));
  openGate(world);
  expect(await world.json(['wait', heirs[0]])).toMatchObject({ state: 'succeeded' });
  expect(world.output(heirs[0], 'sortie.log')).toBe('whole\n');
  expect(await world.json(['wait', heirs[1]])).toMatchObject({ reason: 'dependency', startedAt: null });
  expect(await world.json(['wait', heirs[2]])).toMatchObject({ state: 'succeeded' });
  expect(await world.sortie(['run', '--from', bad, ...read])).toMatchObject({
    stdout: 'half\n',
    stderr: expect.stringContaining('did not succeed'),
  });
});
