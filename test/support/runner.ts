import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jobFiles, RUNNER_FILES } from '../../src/runner/job-files.ts';
import { readTextIfAny } from '../../src/system/files.ts';
import { runnerIsReady } from './processes.ts';
import { until } from './world.ts';

const locate = (program) => spawnSync('sh', ['-c', 'command -v "$0"', program], { encoding: 'utf8' }).stdout.trim();

/** A job's folder as a backend installs it, with one input file, and a machine whose `sh` is this shell. */
export function install(root, shell, line, settings = {}, keys = {}) {
  const dir = join(root, 'jobs/job');
  const bin = join(root, 'bin');
  for (const folder of [join(dir, 'packs'), join(root, 'claims'), bin]) mkdirSync(folder, { recursive: true });
  // With busybox, the job has no other program.
  const isBusybox = shell === 'busybox';
  const programs = isBusybox ? execFileSync(shell, ['--list'], { encoding: 'utf8' }).trim().split('\n') : ['sh'];
  const path = locate(shell);
  for (const program of programs) symlinkSync(path, join(bin, program));

  writeFileSync(join(root, 'input'), 'old');
  const pack = execFileSync('tar', ['-cf', '-', 'input'], { cwd: root });
  const packName = `${createHash('sha256').update(pack).digest('hex')}.tar`;
  const spec = {
    command: { kind: 'argv', argv: ['sh', '-c', line] },
    ...{ sync: 'snapshot', subfolder: '', outputs: [], secretNames: [], env: {}, paths: {}, links: {} },
    ...keys,
  };
  const own = jobFiles(
    { id: 'job', cluster: { name: 'test' }, spec },
    { nativeId: '$NATIVE_ID', graceSeconds: 1, onEachNode: '', nodes: '1', gpus: '1', exports: '', ...settings },
  );
  const files = { ...RUNNER_FILES, ...own, 'packs/order': `${packName}\n`, [`packs/${packName}`]: pack };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);

  const read = (name) => readTextIfAny(join(dir, name));
  return {
    dir,
    read,
    pack: join(dir, 'packs', packName),
    prints: (text) => until(text, () => read('log')?.includes(text), 30_000),
    /** The exit record's attempt, code and cause. */
    ending: () => read('exit').split(' ').slice(0, 3).join(' '),
    start(nativeId = '1') {
      const env = { PATH: isBusybox ? bin : `${bin}:${process.env.PATH}`, NATIVE_ID: nativeId };
      const child = spawn(join(bin, 'sh'), [join(dir, 'runner.sh'), dir], { env, stdio: 'ignore', detached: true });
      return { child, done: once(child, 'exit').then(([code]) => code) };
    },
  };
}

/** Starts an installed job, sends its runner TERM once the command has printed "up", and waits for its end. */
export async function stopOnceUp(job) {
  const { child, done } = job.start();
  await job.prints('up');
  await runnerIsReady(job.dir);
  child.kill('SIGTERM');
  await done;
}
