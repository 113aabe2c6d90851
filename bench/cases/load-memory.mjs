// Memory while `load run` submits and watches 10,000 Jobs, and reports on them.
import { join } from 'node:path';
import { useHeldJobs } from '../support/load.mjs';
import { peakOf } from '../support/memory.mjs';
import { COMMAND } from '../support/workspace.mjs';

async function setUp(workspace) {
  await useHeldJobs(workspace);
  const args = ['load', 'run', '-y', '--count', '10000', '--until', 'created', '--out', join(workspace.root, 'out')];
  return {
    sortie: () => peakOf(workspace, [COMMAND, ...args]),
    baseline: () => peakOf(workspace, ['node', '-e', '0']),
  };
}

export default { unit: 'MB', target: { under: 250 }, rounds: 1, warmUps: 0, setUp };
