// 1 GiB from alpha to beta, verified at both ends, against `ssh alpha tar | ssh beta tar`.
import { largeFileOnAlpha } from '../support/transfer.mjs';

async function setUp(workspace) {
  const { sortie, tar, checked } = await largeFileOnAlpha(workspace);
  const timeOf = (argv) => checked(async () => (await workspace.run(argv)).ms);
  return { sortie: () => timeOf(sortie), baseline: () => timeOf(tar) };
}

export default { unit: 'ms', target: { ratio: 1.3 }, rounds: 5, warmUps: 1, setUp };
