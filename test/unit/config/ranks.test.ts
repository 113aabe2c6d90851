import { expect, test } from 'vitest';
import { resolveRerun } from '../../../src/config/rerun.ts';
import { resolveJob } from '../../../src/config/resolve.ts';
import { rankLayout } from '../../../src/model/ranks.ts';
import { makeProject, refusal } from './project.ts';

const FILES = {
  'sortie.toml': `
[defaults]
on = "slurm"
[clusters.slurm]
type = "slurm"
[clusters.kube]
type = "kubernetes"
image = "app:1"
[clusters.habit]
type = "slurm"
per_gpu = true
[clusters.single]
type = "slurm"
sbatch = ["--ntasks=1"]`,
  'train.py': 'from transformers import Trainer\n',
  'spawn.py': 'import os\nnode = os.environ["NODE_RANK"]\n',
  'steps.sh': '#!/bin/bash\nset -e\nif true; then srun \\\n  hostname; fi\n',
  'outer.sh': 'exec bash steps.sh "$@"\n',
  'talk.sh':
    '# srun hostname\necho "srun; mpirun" && which srun\ncat <<END\nsrun hostname\nEND\npython -c 1 --launcher srun\n',
  'job.sbatch': '#!/bin/sh\nsrun hostname\n',
};
const TWO = { nodes: 2, gpus: 2 };
const words = (line) => line.split(' ');

function resolved(request) {
  return makeProject(FILES).adHoc(request);
}

test.each([
  [{ ...TWO, perGpu: true }, 2, 4],
  [{ nodes: 3, tasksPerNode: 2, on: 'kube' }, 2, 6],
  [{ ...TWO, sbatch: ['--ntasks-per-node=3'] }, 3, 6],
  [{ ...TWO, sbatch: ['--ntasks-per-gpu=2'] }, 4, 8],
  [{ nodes: 2, sbatch: ['-n 3'] }, undefined, 3],
  [{ sbatch: ['--nodes=2-4'] }, 1, undefined],
  [{ ...TWO, on: 'habit' }, 2, 4],
  [{ ...TWO, on: 'habit', perGpu: false }, 1, 2],
  [{ ...TWO, on: 'habit', tasksPerNode: 3 }, 3, 6],
  [{ ...TWO, on: 'habit', command: words('torchrun train.py') }, 1, 2],
  [{ on: 'habit' }, 1, 1],
  [{ ...TWO, on: 'single', perGpu: true }, 2, 4],
  [{ ...TWO, command: words('python spawn.py') }, 1, 2],
  [{ ...TWO, tasksPerNode: 1, command: words('python train.py') }, 1, 2],
  [{ ...TWO, perGpu: true, command: words('python train.py --strategy deepspeed') }, 2, 4],
  [{ ...TWO, command: 'accelerate launch --machine_rank $NODE_RANK --num_machines 2 train.py' }, 1, 2],
  [{ nodes: 2, command: words('bash talk.sh') }, 1, 2],
  [{ ...TWO, command: 'mpirun --version || true; torchrun train.py' }, 1, 2],
  [{ ...TWO, command: 'accelerate launch --config_file node$NODE_RANK.yaml train.py' }, 1, 2],
  [{ ...TWO, command: 'torchrun --standalone embed.py --shard $NODE_RANK' }, 1, 2],
  [{ gpus: 2, command: words('srun torchrun --standalone train.py') }, 1, 1],
])('%j has %s ranks on a node, and %s in all', (request, perNode, total) => {
  const layout = rankLayout(resolved(request));
  expect([layout.perNode, layout.total]).toEqual([perNode, total]);
});

test.each([
  [words('srun --label hostname')],
  ['echo first && srun hostname'],
  [['bash', '-c', 'module load mpi; FOO=1 mpiexec ./solve']],
  [words('srun -N1 torchrun --standalone train.py')],
  [words('./steps.sh')],
  [words('sh outer.sh')],
])('%j starts its own steps, so it runs once', (command) => {
  const { spec, notes } = resolved({ nodes: 2, command });
  expect([spec.startsSteps, notes]).toEqual([true, [expect.stringContaining('so it runs once')]]);
});

test('a batch script that is run as a plain command is pointed out', () => {
  const { notes } = makeProject({ ...FILES, 'job.sh': '#SBATCH -N 2\nhostname\n' }).adHoc({
    command: words('bash job.sh'),
  });
  expect(notes).toEqual([expect.stringContaining('--script')]);
});

test('a bare srun leaves the ranks to sortie', () => {
  const { spec } = resolved({ ...TWO, perGpu: true, command: words('srun python train.py') });
  expect(spec).toMatchObject({ command: { argv: ['python', 'train.py'] }, startsSteps: undefined });
});

test.each([
  [{ gpus: 2, command: words('srun python train.py') }, /one task for a node's 2 GPUs.*--per-gpu/],
  [{ ...TWO, command: words('python train.py') }, /one process for its 2 GPUs.*--per-gpu/],
  [{ ...TWO, command: 'uv run python -u train.py | tee log' }, /one process for its 2 GPUs/],
  [{ nodes: 2, gpus: 1, command: 'date; srun python train.py' }, /get no RANK.*--per-gpu/],
  [{ ...TWO, perGpu: true, command: words('torchrun train.py') }, /torchrun would start them again/],
  [{ gpus: 2, perGpu: true, command: words('accelerate launch train.py') }, /accelerate launch would start/],
  [{ tasksPerNode: 2, command: words('uv run deepspeed train.py') }, /--tasks-per-node.*deepspeed would start/],
  [{ sbatch: ['-n 2'], command: words('python -m torch.distributed.run train.py') }, /--sbatch=--ntasks starts/],
  [{ ...TWO, perGpu: true, command: words('bash steps.sh') }, /srun in steps.sh.*Leave out srun/],
  [{ nodes: 2, on: 'kube', command: words('mpirun ./solve') }, /mpirun cannot reach/],
  [{ nodes: 2, command: words('torchrun --standalone train.py') }, /has --standalone/],
  [{ nodes: 2, command: 'torchrun --standalone --node-rank $NODE_RANK train.py' }, /has --standalone/],
  [{ nodes: 2, command: 'if [ "$MPI" ]; then mpirun ./solve; else torchrun train.py; fi' }, /must run on every node/],
  [{ nodes: 2, command: words('torchrun --nnodes 1 train.py') }, /has --nnodes=1/],
  [{ nodes: 2, command: words('srun -l torchrun train.py') }, /has no --nnodes/],
  [{ nodes: 2, command: words('accelerate launch train.py') }, /not told which node.*--per-gpu/],
  [{ gpus: 2, perGpu: true, script: 'job.sbatch' }, /cannot go with a batch script/],
  [{ perGpu: true }, /needs the number of GPUs/],
  [{ ...TWO, perGpu: true, tasksPerNode: 2 }, /--tasks-per-node also sets/],
  [{ tasksPerNode: 2, sbatch: ['--ntasks=2'] }, /--sbatch=--ntasks also sets/],
])('%j is refused', (request, message) => {
  expect(refusal(() => resolved(request))).toMatch(message);
});

test.each([
  [{}, 4],
  [{ gpus: 4 }, 8],
  [{ tasksPerNode: 3 }, 6],
  [{ on: 'kube' }, 4],
])('a rerun of --per-gpu with %j has %s ranks', (changes, total) => {
  const project = makeProject(FILES);
  const stored = project.adHoc({ ...TWO, perGpu: true });
  expect(rankLayout(resolveRerun(project.load(), stored, changes)).total).toBe(total);
});

test('a command for a login node runs once, whatever the configuration asks', () => {
  const config = makeProject({ ...FILES, 'sortie.toml': `${FILES['sortie.toml']}\nnodes = 2\ngpus = 2` }).load();
  const job = resolveJob(config, { on: 'single', command: words('python train.py') }, { isScheduled: false });
  expect(rankLayout(job).total).toBe(1);
});
