// An attached `run -- echo hi`, against `sbatch --wait` and reading its output.
import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { useSlurm } from '../support/slurm.mjs';

/** Slurm starts jobs on a tick. A random pause keeps either side from falling into step with it. */
const SCHEDULER_TICK_MS = 1000;

async function timeGreeting(start) {
  await delay(Math.random() * SCHEDULER_TICK_MS);
  const { ms, stdout } = await start();
  assert.equal(stdout, 'hi\n');
  return ms;
}

async function setUp(workspace) {
  const { folder, remote, sbatch } = await useSlurm(workspace);
  const line = `cd ${folder} && ${sbatch} --wait --output=out --wrap 'echo hi' >/dev/null && cat out`;
  return {
    sortie: () => timeGreeting(() => workspace.sortie(['run', '--', 'echo', 'hi'])),
    baseline: () => timeGreeting(() => remote(line)),
  };
}

export default { unit: 'ms', target: { ratio: 0.7 }, rounds: 15, warmUps: 1, setUp };
