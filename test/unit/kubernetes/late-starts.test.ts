import { expect, test } from 'vitest';
import { cancelJobs } from '../../../src/backends/kubernetes/cancel.ts';
import { observeSweep } from '../../../src/backends/kubernetes/sweeps/observe.ts';
import { verdict } from '../../../src/backends/kubernetes/verdict.ts';
import { submission } from './job.ts';

const metadata = { uid: 'pod', creationTimestamp: '2026-01-01T00:00:00Z' };
const job = { metadata, spec: {} };
/** A busy kubelet reports this of a pod whose command is writing its files. */
const unreported = { metadata, spec: { nodeName: 'node' }, status: { phase: 'Pending' } };
const unscheduled = { ...unreported, spec: {} };

function cancelled(request = {}) {
  const status = { state: 'starting', attempt: 1 };
  return { ...submission('', request), submittedAt: metadata.creationTimestamp, status, cancelRequested: true };
}

test.for([
  ['has no node', unscheduled, 1],
  ['has a node', unreported, 0],
])('a cancel deletes the volume only of a job that cannot have started: its pod %s', async ([_, pod, expected]) => {
  const record = cancelled();
  const dropped = [];
  const launcher = { list: async () => [job], delete: async () => {} };
  const store = { keepsFiles: true, loggedExit: () => undefined };
  const namespace = { delete: async (_, name) => dropped.push(name), path: String, api: { call: async () => {} } };
  const site = { cluster: record.cluster, access: { podsOf: async () => [pod] }, launcher, store, namespace };
  await cancelJobs({ ...site, admissionOf: async () => undefined }, [record]);
  expect(dropped).toHaveLength(expected);
});

test('a cancelled job is not over while a pod that may have started is left', () => {
  const judge = (pods) => verdict({ known: cancelled(), job: undefined, pods, events: [], now: 0 }).state;
  expect([judge([unreported]), judge([unscheduled]), judge([])]).toEqual(['starting', 'cancelled', 'cancelled']);
});

test('nor is a task, and once it is, its folder shows that it ran', async () => {
  const store = { keepsFiles: true, settle: async (_, status) => status, tasksWithFolders: async () => new Set([0]) };
  const observe = (pods) =>
    observeSweep({ eventsOf: async () => [] }, store, cancelled({ sweep: ['n=1'] }), { job, pods, now: 0 });
  expect((await observe([unreported])).state).not.toBe('cancelled');
  expect((await observe([])).tasks).toMatchObject([{ state: 'cancelled', hasStarted: true }]);
});

test('a task whose only pod was evicted gets no second attempt while its Job has yet to list it', async () => {
  const message = 'sortie 1 143 signal 1767225600 0 0 none\n';
  const terminated = { exitCode: 75, message, startedAt: metadata.creationTimestamp };
  const status = { phase: 'Failed', reason: 'Evicted', containerStatuses: [{ name: 'job', state: { terminated } }] };
  const store = { keepsFiles: true, settle: async (_, status) => status };
  const observe = (sweep, its) =>
    observeSweep({ eventsOf: async () => [] }, store, sweep, {
      job: { ...job, status: its },
      pods: [{ metadata, status }],
      now: 0,
    });
  const sweep = { ...cancelled({ sweep: ['n=1'] }), cancelRequested: false };
  const early = await observe(sweep, {});
  const { tasks } = await observe({ ...sweep, status: early }, { failedIndexes: '0' });
  expect(tasks).toMatchObject([{ state: 'failed', reason: 'node', attempt: 1 }]);
});
