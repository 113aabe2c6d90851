// Peak memory of the one background process, while it holds twenty jobs.
import { readFileSync } from 'node:fs';
import { holdJobs } from '../support/keeper.mjs';
import { peakOf } from '../support/memory.mjs';

async function setUp(workspace) {
  const pid = await holdJobs(workspace, 20);
  return {
    sortie: async () => (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) * 1024) / 1e6,
    baseline: () => peakOf(workspace, ['node', '-e', '0']),
  };
}

export default { unit: 'MB', target: { under: 80 }, rounds: 1, warmUps: 0, setUp };
