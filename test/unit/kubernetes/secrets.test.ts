import { expect, onTestFinished, test, vi } from 'vitest';
import { Namespace } from '../../../src/backends/kubernetes/namespace.ts';
import { createSecrets, deleteOrphanedSecrets } from '../../../src/backends/kubernetes/secrets.ts';

/** A namespace that holds the Secrets that are made in it, and one workload of this kind. */
function namespaceWith(kind) {
  const objects = {
    secrets: [],
    jobs: [],
    pytorchjobs: [],
    [kind]: [{ metadata: { labels: { 'sortie/id': 'job' } } }],
  };
  const list = async (path, { labelSelector }) => {
    const [label, value] = labelSelector.split('=');
    return { items: objects[path.split('/').at(-1)].filter(({ metadata }) => metadata.labels[label] === value) };
  };
  const call = async (path, { method, body }) => {
    objects[path] = method === 'POST' ? [body] : [];
    return {};
  };
  const own = { objects, path: String, listOfJobs: async () => objects.jobs };
  return Object.assign(new Namespace({ list, call }, 'ours'), own);
}

test.for([
  ['with no workload go', '/home', 'nothing', 0],
  ['of a Job stay', '/home', 'jobs', 1],
  ['of a PyTorchJob stay', '/home', 'pytorchjobs', 1],
  ['of a workload that runai made stay, though the API shows none', undefined, 'nothing', 1],
])('old Secrets %s', async ([_, sender, kind, left]) => {
  const namespace = namespaceWith(kind);
  await createSecrets(namespace, sender, 'job', [{}], undefined);
  vi.setSystemTime(Date.now() + 3_600_000);
  onTestFinished(() => vi.useRealTimers());
  await deleteOrphanedSecrets(namespace, '/home');
  expect(namespace.objects.secrets).toHaveLength(left);
});
