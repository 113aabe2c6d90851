// The memory of `large-tree`.
import { onBothTrees } from '../support/large-tree.mjs';
import { peakOf } from '../support/memory.mjs';
import { HELD_JOB } from '../support/tree.mjs';
import { COMMAND } from '../support/workspace.mjs';

const setUp = onBothTrees((workspace) => peakOf(workspace, [COMMAND, ...HELD_JOB]));

export default { unit: 'MB', target: { under: 300 }, rounds: 3, warmUps: 1, setUp };
