import { expect, test } from 'vitest';
import { InPodStore } from '../../../src/backends/kubernetes/in-pod/store.ts';

test('a released job asks nothing of its pod, which may seem to run as it is deleted', async () => {
  const running = { name: 'job', state: { running: { startedAt: '2026-01-01T00:00:00Z' } } };
  const pod = { metadata: { name: 'pod', uid: 'uid' }, status: { phase: 'Running', containerStatuses: [running] } };
  const shellIn = () => {
    throw new Error('cannot exec in a stopped state');
  };
  const store = new InPodStore({ root: '/root' }, { podsOf: async () => [pod], shellIn }, '/nonexistent');
  const job = {
    id: 'train',
    spec: {},
    status: { state: 'succeeded', instance: 'uid' },
    collected: true,
    released: true,
  };
  expect((await store.openOutputs(job)).files).toEqual([]);
});
