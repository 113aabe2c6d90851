import { expect, test } from 'vitest';
import { jobLauncher } from '../../../src/backends/kubernetes/launcher.ts';
import { submission } from './job.ts';

test.for([
  ['its own Job', 'job-abc123', ['jobs/chosen']],
  ['the next holder of its name', 'other-xyz789', []],
])('giving up on a job whose name leads to %s', async ([_, holder, expected]) => {
  const job = submission('', { nativeName: 'chosen' });
  const patched = [];
  const namespace = {
    path: (...parts) => parts.join('/'),
    getJob: async (name) => ({ metadata: { name, labels: { 'sortie/id': holder } } }),
    patch: async (kind, name) => patched.push(`${kind}/${name}`),
  };
  await jobLauncher({ cluster: job.cluster, namespace }).giveUp(job, 'image: not found');
  expect(patched).toEqual(expected);
});
