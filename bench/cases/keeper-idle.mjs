// The share of a core that the background process and its children take while it holds twenty jobs, against one job.
import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { holdJobs } from '../support/keeper.mjs';
import { Workspace } from '../support/workspace.mjs';

const SECONDS = 60;

/** In hundredths of a second: utime, stime, cutime and cstime. */
function ticksOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0);
}

async function percentOf(workspace, count) {
  const pid = await holdJobs(workspace, count);
  const before = ticksOf(pid);
  await delay(SECONDS * 1000);
  return (ticksOf(pid) - before) / SECONDS;
}

async function setUp(many) {
  const one = new Workspace();
  many.onDispose(() => one.dispose());
  return { sortie: () => percentOf(many, 20), baseline: () => percentOf(one, 1) };
}

export default { unit: '%', target: { under: 1 }, rounds: 1, warmUps: 0, setUp };
