import { expect, test } from 'vitest';
import { apiLauncher } from '../../../src/backends/runai/api-launcher.ts';
import { traitsOf } from '../../../src/backends/runai/traits.ts';
import { refusal } from '../config/project.ts';
import { submission } from './job.ts';

const KAI = 'scheduler = "kai"\nnamespace = "team"';
const CASES = {
  'runai-fraction': ['', { gpus: 'h100:0.5', time: '4h' }],
  'runai-interactive': ['', { interactive: true, gpuMemory: '10G', time: '4h' }],
  'runai-distributed': ['', { nodes: '3', gpus: '8', priority: 'medium' }],
  'kai-fraction': [KAI, { gpus: '0.25', queue: 'other', preemptible: false }],
  'kai-memory': [KAI, { gpuMemory: '4G', nodePools: ['a100'], retries: '2' }],
};

function manifestOf(settings, request) {
  const job = submission(settings, request);
  return apiLauncher({ cluster: { ...job.cluster, ...traitsOf(job.cluster) } }).describe(job);
}

test.each(Object.keys(CASES))('the manifest for %s is as its golden file says', async (name) => {
  await expect(manifestOf(...CASES[name])).toMatchFileSnapshot(`golden/${name}.yaml`);
});

test.each([
  [{ nodePools: ['a', 'b'] }, 'route = "cli"'],
  [{ expose: ['8888'] }, 'Use --port'],
  [{ gpus: '2', gpuMemory: '4G' }, 'only one of the two'],
])('refuses %j', (request, words) => {
  expect(refusal(() => manifestOf('', request))).toContain(words);
});
