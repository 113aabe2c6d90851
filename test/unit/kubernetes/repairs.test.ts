import { expect, test } from 'vitest';
import { observeJobs } from '../../../src/backends/kubernetes/observe.ts';
import { submission } from './job.ts';

const metadata = { uid: 'uid', creationTimestamp: '2026-01-01T00:00:00Z', labels: { 'sortie/id': 'job-abc123' } };
const badImage = { containerStatuses: [{ name: 'job', state: { waiting: { reason: 'InvalidImageName' } } }] };

/** Observes a job whose pod cannot start, on a stand-in for its cluster that notes each change. */
async function observe(known, overrides = {}) {
  const done = [];
  const note = (what) => async () => void done.push(what);
  const record = { ...submission('', {}), ...known };
  const launcher = { giveUp: note('give up'), delete: note('delete Job'), deleteCompanions: note('delete Secrets') };
  const site = {
    cluster: record.cluster,
    namespace: { delete: note('delete claim'), path: String, api: { call: note('delete helper pods') } },
    launcher: { ...launcher, list: async () => [{ metadata, spec: {} }], ...overrides },
    access: { podsOfAll: async () => [{ metadata, status: badImage }], eventsOf: async () => [] },
    store: { keepsFiles: true },
    admissionOf: async () => undefined,
  };
  const [seen] = await observeJobs(site, [record]);
  return { seen, done };
}

const WAITING = { placement: {}, status: { state: 'queued', attempt: 1 } };

test('a stuck job reads as failed only once the repair has stopped it', async () => {
  const { seen, done } = await observe(WAITING);
  expect([seen.status.state, done]).toEqual(['queued', []]);
  const { status } = await seen.repair.run();
  expect([status.state, status.reason, status.waitReason]).toEqual(['failed', 'image', undefined]);
  expect(done).toEqual(['give up', 'delete claim', 'delete helper pods']);
});

test('a stuck job that cannot be stopped keeps its volume', async () => {
  const { seen, done } = await observe(WAITING, { giveUp: () => Promise.reject(new Error('forbidden')) });
  await expect(seen.repair.run()).rejects.toThrow('forbidden');
  expect(done).toEqual([]);
});

test('a Job that arrived after its withdrawal is deleted only by the repair', async () => {
  const { seen, done } = await observe({ status: { state: 'cancelled', attempt: 1 } });
  expect([seen.status.state, done]).toEqual(['cancelled', []]);
  await seen.repair.run();
  expect(done).toEqual(['delete Job', 'delete Secrets', 'delete claim', 'delete helper pods']);
});
