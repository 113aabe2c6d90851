import { expect, test } from 'vitest';
import { makeProject } from './project.ts';

const CONFIG = `
[clusters.slurm]
type = "slurm"
env = { NET = "tcp" }
multi_node = { env = { NET = "ib" }, sbatch = ["--switches=1"] }

[clusters.kube]
type = "kubernetes"
image = "app:1"
multi_node = { resources = { "rdma/rdma" = 1 }, annotations = { networks = "fast" } }`;

function specOn(on, request) {
  return makeProject({ 'sortie.toml': CONFIG }).adHoc({ on, ...request }).spec;
}

test.each([{}, { nodes: 1 }])('multi_node settings do not hold for %o', (request) => {
  expect(specOn('slurm', request)).toMatchObject({ env: { NET: 'tcp' }, sbatch: [] });
  expect(specOn('kube', request).pod).toBeUndefined();
});

test('multi_node settings hold on several nodes, and a flag still beats them', () => {
  expect(specOn('slurm', { nodes: 2 })).toMatchObject({ env: { NET: 'ib' }, sbatch: ['--switches=1'] });
  expect(specOn('slurm', { nodes: 2, env: { NET: 'own' } }).env).toEqual({ NET: 'own' });
  expect(specOn('kube', { nodes: 2 }).pod).toMatchObject({
    resources: { 'rdma/rdma': '1' },
    annotations: { networks: 'fast' },
  });
});

test.each([
  ['a script', { script: 'job.sh' }],
  ['an sbatch option', { sbatch: ['-N2'] }],
])('multi_node settings hold when %s asks for the nodes', (_, request) => {
  const project = makeProject({ 'sortie.toml': CONFIG, 'job.sh': '#!/bin/sh\n#SBATCH -N 2\nsrun true\n' });
  expect(project.adHoc({ on: 'slurm', ...request }).spec.env).toEqual({ NET: 'ib' });
});
