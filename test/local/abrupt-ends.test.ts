import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { GATE, sh } from '../contract/jobs.ts';
import { runnerIsReady } from '../support/processes.ts';
import { test, until } from '../support/world.ts';

const WITH_TOKEN = { env: { TOKEN: 'hush' } };

const secretFiles = (jobs) =>
  readdirSync(jobs).flatMap((id) => readdirSync(join(jobs, id)).filter((name) => name.startsWith('secrets')));

for (const [what, flags] of [
  ['a job', ['--secret', 'TOKEN']],
  ['a sweep', ['--secret', 'TOKEN', '--sweep', 'n=1,2', '--max-parallel', '2']],
  ['a job that only inherited them', []],
]) {
  test.concurrent(`removes the secrets of ${what}, killed with all its processes`, async ({ world, expect }) => {
    const line = `echo $$ >>${world.root}/pids; exec sleep 100${flags.includes('--sweep') ? ' {{n}}' : ''}`;
    writeFileSync(join(world.root, 'pids'), '');
    const { id, nativeId, remoteDir } = await world.json(['run', '-d', ...flags, ...sh(line)], WITH_TOKEN);
    const pids = () => readFileSync(join(world.root, 'pids'), 'utf8').split('\n').slice(0, -1);
    await until('the commands', () => pids().length === (flags.includes('--sweep') ? 2 : 1));
    const jobs = dirname(remoteDir);
    expect(secretFiles(jobs)).not.toEqual([]);
    for (const group of [nativeId, ...pids()]) process.kill(-Number(group), 'SIGKILL');
    await world.reaches(id, 'lost');
    expect(secretFiles(jobs)).toEqual([]);
  });
}

test.concurrent('a cancel holds when it comes between two attempts', async ({ world, expect }) => {
  const { id, nativeId, remoteDir } = await world.json([
    'run',
    '-d',
    '--retries',
    '5',
    ...sh(`echo "attempt $SORTIE_ATTEMPT"; ${GATE}; exit 1`),
  ]);
  await world.prints(id, 'attempt 1');
  await runnerIsReady(remoteDir);
  // The next runner reads job.sh first. There it waits, deaf as the last one is in the moment before its exec.
  const pause = `trap 'true >"$dir/told"' TERM; true >"$dir/between"; until [ -e "$dir/told" ]; do sleep 0.1; done\n`;
  writeFileSync(join(remoteDir, 'job.sh'), `[ "$$" != ${nativeId} ] || { ${pause}}\n`, { flag: 'a' });
  writeFileSync(join(remoteDir, 'work/gate'), '');
  await until('the first attempt to end', () => readdirSync(remoteDir).includes('between'));
  await world.json(['cancel', id]);
  expect(await world.json(['status', id])).toMatchObject({ state: 'cancelled', attempt: 1 });
  expect(readFileSync(join(remoteDir, 'log'), 'utf8')).toBe('attempt 1\n');
});
