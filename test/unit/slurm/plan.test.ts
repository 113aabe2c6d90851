import { expect, test } from 'vitest';
import { planSbatch } from '../../../src/backends/batch/slurm/plan.ts';
import { makeProject } from '../config/project.ts';

const SCRIPT =
  '#!/bin/bash\n#SBATCH -N 2 --gres=gpu:2,tmp:10G --mem-per-cpu=2G\n#SBATCH -o logs/%x-%4j.out --requeue\nsrun true\n';
const RESOURCES = { gpus: 'H100:4', cpus: '8', memory: '1.5G', time: '1d90s', queue: 'main', account: 'lab' };

const CASES = {
  bare: ['', {}],
  resources: ['', RESOURCES],
  'gpus-total': ['gpu_flag = "gpus"\nmemory_flag = "mem-per-gpu"', { ...RESOURCES, nodes: '2' }],
  'gpus-per-node': [
    'gpu_flag = "gpus-per-node"\nmemory_flag = "mem-per-cpu"\ngpu_types = { h100 = "H100_80" }',
    RESOURCES,
  ],
  constraint: [
    'gpu_flag = "constraint"\nmemory_flag = "none"',
    { ...RESOURCES, sbatch: ['--gres=tmp:1G', "--comment=it's"] },
  ],
  script: ['', { script: 'job.sh', command: ['a b'], gpus: '1' }],
  apptainer: ['', { image: '$SCRATCH/app.sif' }],
  'apptainer-nv': ['', { image: 'python:3.12', gpus: '2', nodes: '2' }],
  'singularity-rocm': ['container = "singularity"\ncontainer_gpus = "rocm"', { image: '/app.sif', gpus: '1' }],
  'rocm-without-gpus': ['container_gpus = "rocm"', { image: '/app.sif', gpus: '0' }],
  pyxis: [
    'container = "pyxis"\ncontainer_options = ["--no-container-mount-home"]',
    { image: 'nvcr.io/nvidia/pytorch:24.05-py3', gpus: '8', nodes: '2', binds: ['/data:/in:ro'] },
  ],
  'pyxis-file': ['container = "pyxis"', { image: '$SCRATCH/app.sqsh' }],
};

test.each(Object.keys(CASES))('B6 the plan for %s is as its golden file says', async (name) => {
  const [settings, request] = CASES[name];
  const project = makeProject({ 'sortie.toml': `[clusters.site]\ntype = "slurm"\n${settings}\n`, 'job.sh': SCRIPT });
  const { cluster, spec } = project.adHoc({ on: 'site', ...request });
  const { words, header, overruled, files } = planSbatch(cluster, { id: 'job-abc123', cluster, spec });
  // The rest of these files is the runner's own affair.
  const settled = files['job.sh'].match(/^(time_limit|may_requeue|on_each_node)=.*|^\(bind.*/gm);
  const text = [
    `sbatch ${words.join('\n  ')}${header.replace('#!/bin/sh', '').trimEnd()}`,
    `unset ${overruled.join('\n  ')}`,
    settled.join('\n'),
  ].join('\n\n');
  await expect(`${text}\n`).toMatchFileSnapshot(`golden/${name}.txt`);
});
