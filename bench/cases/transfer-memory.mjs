// The memory of `transfer`, beside that of an idle Node.
import { peakOf } from '../support/memory.mjs';
import { largeFileOnAlpha } from '../support/transfer.mjs';

async function setUp(workspace) {
  const { sortie, checked } = await largeFileOnAlpha(workspace);
  return {
    sortie: () => checked(() => peakOf(workspace, sortie)),
    baseline: () => peakOf(workspace, ['node', '-e', '0']),
  };
}

export default { unit: 'MB', target: { under: 150 }, rounds: 1, warmUps: 0, setUp };
