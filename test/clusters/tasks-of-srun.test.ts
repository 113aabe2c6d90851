import { BOTH, sh, test } from '../support/site.ts';

const PLACE = 'echo $RANK/$WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE';
const FOUR = ['0: 0/4 0/2', '1: 1/4 1/2', '2: 2/4 0/2', '3: 3/4 1/2'];
const TWO = ['--nodes', '2'];

function linesOf({ stdout }) {
  return stdout.split('\n').filter(Boolean).sort();
}

test.concurrent.for([
  ['alpha', ['--sbatch=--ntasks-per-node=2'], FOUR],
  ['beta', ['--gpus', '1', '--sbatch=--ntasks-per-gpu=2'], FOUR],
  ['beta', ['--sbatch=--ntasks=3'], ['0: 0/3 0/2', '1: 1/3 1/2', '2: 2/3 0/1']],
  ['alpha', ['--gpus', '1'], ['0: 0/2 0/1', '1: 1/2 0/1']],
] as const)(
  'on %s, two nodes with %j have the ranks that it asks for',
  async ([host, flags, lines], { world, siteOn, expect }) => {
    siteOn(host);
    const run = await world.sortie(['run', ...TWO, ...flags, ...sh(PLACE)]);
    expect(linesOf(run), run.stderr).toEqual(lines);
  },
);

test.concurrent.for(BOTH)(
  "on %s, a total of GPUs is even, each rank sees its node's, and exec starts",
  async (host, { world, siteOn, expect }) => {
    const site = siteOn(host, { gpu_flag: 'gpus' });
    const job = await world.json(['run', '-d', ...TWO, '--gpus', '2', '--cpus', '4', '--per-gpu', ...sh(site.gate())]);
    const line = `${PLACE} $SLURM_CPUS_PER_TASK $(echo $CUDA_VISIBLE_DEVICES | tr 0-9 g)`;
    expect(await world.sortie(['exec', job.id, '--rank', '3', ...sh(line)])).toMatchObject({
      stdout: '3/4 1/2 2 g,g\n',
    });
    expect(await site.field(job, 'TresPerNode')).toMatch(/gpu:2$/);
  },
);

test.concurrent('a command or a script that starts its own steps runs once, with no rendezvous', async ({
  world,
  siteOn,
  expect,
}) => {
  siteOn('alpha');
  world.write({
    'steps.sh': `#!/bin/sh\necho once\nsrun sh -c 'echo \${NODE_RANK:-$SLURM_NODEID}$RANK$MASTER_ADDR$PET_NNODES'\n`,
  });
  const runs = await Promise.all(
    [
      ['--', 'sh', 'steps.sh'],
      ['--script', 'steps.sh'],
    ].map((words) => world.sortie(['run', ...TWO, ...words])),
  );
  expect(runs.map(linesOf)).toEqual(Array(2).fill(['0', '1', 'once']));
});

test.concurrent('an srun that sortie could not foresee fails with the fix', async ({ world, siteOn, expect }) => {
  siteOn('beta');
  const run = await world.sortie(['run', ...TWO, ...sh('program=srun; $program --version; $program hostname')]);
  expect(run).toMatchObject({
    code: 125,
    stdout: expect.stringMatching(/slurm.* \d+\..*would wait for ever.*--script/s),
  });
});
