// `resubmit` with ten times the files.
import { onBothTrees } from '../support/large-tree.mjs';
import { HELD_JOB } from '../support/tree.mjs';

const setUp = onBothTrees(async (workspace) => (await workspace.sortie(HELD_JOB)).ms);

export default { unit: 'ms', target: { ratio: 10 }, rounds: 9, warmUps: 2, setUp };
