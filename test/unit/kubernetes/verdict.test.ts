import { expect, test } from 'vitest';
import { parsePodExit } from '../../../src/backends/kubernetes/exit-record.ts';
import { verdict } from '../../../src/backends/kubernetes/verdict.ts';

const TIME = '2026-01-01T00:00:00Z';
const record = (code, cause, outputs = 'none') => `1 ${code} ${cause} 1767225600 0 0 ${outputs}`;
const condition = (type, reason?) => ({ conditions: [{ type, status: 'True', reason }] });

function pod(state, { uid = 'first', deleted = false, ...status } = {}) {
  const metadata = { uid, deletionTimestamp: deleted ? TIME : undefined };
  return { metadata, status: { ...status, containerStatuses: [{ name: 'job', state }] } };
}
const running = (more?) => pod({ running: { startedAt: TIME } }, more);
const killed = (exitCode, reason?, more?) => pod({ terminated: { exitCode, reason, startedAt: TIME } }, more);
const ended = (code, cause, more?) =>
  pod({ terminated: { exitCode: code, message: `sortie ${record(code, cause)}\n`, startedAt: TIME } }, more);

const job = (status = {}, suspend = false, annotations?) => ({ metadata: { annotations }, spec: { suspend }, status });
const WAS_RUNNING = { state: 'running', attempt: 1, instance: 'first' };
const FAILED = job({ failed: 1, ...condition('Failed', 'BackoffLimitExceeded') });
const failed = (reason, more = {}) => ({ state: 'failed', reason, ...more });

const CASES = {
  'a running pod': [{ pods: [running()] }, { state: 'running', attempt: 1 }],
  'a pod that ended before its Job has': [{ pods: [ended(3, 'exit')] }, failed('exit', { commandCode: 3 })],
  'a pod that holds outputs': [
    { pods: [running()], logged: parsePodExit(record(0, 'exit', 'held')) },
    { state: 'succeeded' },
  ],
  'a pod that lacks its folder': [
    { pods: [running()], lacksFolder: true },
    { detail: expect.stringContaining('sortie wait') },
  ],
  'K5 a bare 137': [{ pods: [ended(137, 'exit')] }, failed('exit', { commandCode: 137 })],
  'K5 a 137 that the kubelet has yet to explain': [
    { pods: [running()], logged: parsePodExit(record(137, 'exit')) },
    { state: 'running' },
  ],
  'K5 an OOM kill of the whole container': [{ pods: [killed(137, 'OOMKilled')] }, failed('oom')],
  'K5 an OOM kill of a child': [{ pods: [ended(1, 'oom')] }, failed('oom', { commandCode: 1 })],
  "K5 the kubelet's eviction": [{ job: FAILED, pods: [ended(143, 'signal', { reason: 'Evicted' })] }, failed('node')],
  'an image without sh': [{ pods: [killed(128, 'StartError')] }, failed('image')],
  'an entrypoint that drops its arguments': [{ pods: [killed(0, 'Completed')] }, failed('image')],
  'a cancel': [{ pods: [ended(0, 'cancel')], retries: 1 }, { state: 'cancelled' }],
  'a failure that is to be retried': [
    { job: job({ failed: 1 }), pods: [ended(3, 'exit')], retries: 1 },
    { state: 'starting', attempt: 2 },
  ],
  'a failure that the Job has yet to count': [{ pods: [ended(3, 'exit')], retries: 1 }, WAS_RUNNING],
  'the last retry': [
    { pods: [ended(3, 'exit'), ended(4, 'exit', { uid: 'second' })], retries: 1 },
    failed('exit', { commandCode: 4, attempt: 2 }),
  ],
  'K12 a pod that is being preempted': [{ job: job({}, true), pods: [running({ deleted: true })] }, WAS_RUNNING],
  'K12 a command that exits 0 on its preemption': [
    { job: job({}, true), pods: [ended(0, 'signal', { deleted: true })] },
    { state: 'queued', attempt: 2 },
  ],
  'K12 a new pod': [{ pods: [running({ uid: 'second' })] }, { state: 'running', attempt: 2 }],
  'K12 evictions that nobody saw': [
    { pods: [ended(0, 'exit')], workload: { status: { schedulingStats: { evictions: [{ count: 2 }] } } } },
    { state: 'succeeded', attempt: 3 },
  ],
  'K12 an eviction that has yet to reach the pod': [
    {
      pods: [running()],
      workload: { status: { ...condition('Evicted', 'Preempted'), schedulingStats: { evictions: [{ count: 1 }] } } },
    },
    { state: 'running', attempt: 1 },
  ],
  'K12 a deleted pod that the Job still counts': [{ job: job({ terminating: 1 }) }, WAS_RUNNING],
  'K12 a deleted pod': [{ job: FAILED }, failed('preempted')],
  "the Job's deadline": [{ job: job(condition('Failed', 'DeadlineExceeded')) }, failed('timeout')],
  "Kueue's time limit": [
    {
      job: job({}, true),
      workload: { spec: {}, status: condition('Evicted', 'DeactivatedDueToMaximumExecutionTimeExceeded') },
    },
    failed('timeout'),
  ],
  'K4 a Job that sortie gave up on': [
    { job: job(condition('Failed', 'DeadlineExceeded'), false, { 'sortie/gave-up': 'image: why' }) },
    failed('image', { detail: 'why' }),
  ],
  'K13 a finished Job whose pod has gone': [{ job: job(condition('Complete')) }, { state: 'succeeded' }],
  'K13 a Job that has gone': [{ job: undefined }, { state: 'lost' }],
  'a Job that a cancel deleted': [{ job: undefined, cancelRequested: true }, { state: 'cancelled' }],
};

test.each(Object.keys(CASES))('judges %s', (title) => {
  const [{ retries, cancelRequested, ...seen }, expected] = CASES[title];
  const known = { id: 'job-abc123', status: WAS_RUNNING, spec: { retries }, cancelRequested };
  expect(verdict({ known, job: job(), pods: [], events: [], now: 0, ...seen })).toMatchObject(expected);
});
