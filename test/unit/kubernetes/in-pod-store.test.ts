import { expect, test } from 'vitest';
import { InPodStore } from '../../../src/backends/kubernetes/in-pod/store.ts';

test.for([
  ['a released job', { released: true }],
  ['a fetched task', { task: 0 }],
])('%s asks nothing of its pod, which may seem to run as it ends', async ([_, fields]) => {
  const running = { name: 'job', state: { running: { startedAt: '2026-01-01T00:00:00Z' } } };
  const pod = { metadata: { name: 'pod', uid: 'uid' }, status: { phase: 'Running', containerStatuses: [running] } };
  const shellIn = () => {
    throw new Error('cannot exec in a stopped state');
  };
  const store = new InPodStore({ root: '/root' }, { podsOf: async () => [pod], shellIn }, '/nonexistent');
  store.catchUp = async () => {};
  const job = {
    id: 'train',
    spec: {},
    status: { state: 'succeeded', instance: 'uid' },
    collected: true,
    ...fields,
  };
  expect((await store.openOutputs(job)).files).toEqual([]);
});
