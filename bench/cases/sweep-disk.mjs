// The shared disk that 1,000 tasks of a tree of 200 files and 20 MB have taken, against that of one job.
import { randomBytes } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { useSlurm } from '../support/slurm.mjs';

async function setUp(workspace) {
  const { remote, folder } = await useSlurm(workspace);
  for (let file = 0; file < 200; file++) workspace.write(`data/${file}`, Buffer.alloc(100_000, randomBytes(64)));
  const peakOf = async (flags) => {
    let isOver = false;
    const running = workspace.sortie(['run', ...flags, '--', 'sh', '-c', 'wc -c <data/0 >size']).finally(() => {
      isOver = true;
    });
    const used = async () => Number.parseInt((await remote(`du -sk ${folder} 2>/dev/null; true`)).stdout, 10) / 1000;
    let peak = 0;
    for (; !isOver; await delay(5000)) peak = Math.max(peak, await used());
    await running;
    peak = Math.max(peak, await used());
    await workspace.sortie(['gc']);
    return peak;
  };
  return { sortie: () => peakOf(['--sweep', 'n=1..1000', '--max-parallel', '16']), baseline: () => peakOf([]) };
}

export default { unit: 'MB', target: { ratio: 10 }, rounds: 1, warmUps: 0, setUp };
