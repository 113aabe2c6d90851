import { expect, test } from 'vitest';
import { whyNoPod, whyNotStarted, whySuspended } from '../../../src/backends/kubernetes/waiting.ts';
import { NEVER } from '../../../src/model/diagnosis.ts';

const JOB = { metadata: { labels: { 'kueue.x-k8s.io/queue-name': 'gpu' } } };
const FULL = 'insufficient unused quota for nvidia.com/gpu in flavor a, 1 more needed';
const SMALL = 'insufficient quota for nvidia.com/gpu in flavor b, request > maximum capacity (2 > 1)';

test.each([
  [FULL, false],
  [SMALL, true],
  [`${FULL}, ${SMALL}`, false],
  [`${FULL}, ${SMALL.replace('flavor b', 'flavor a')}`, true],
  [`${FULL}, flavor b doesn't match node affinity`, false],
  ['resource rdma/rdma unavailable in ClusterQueue', true],
  ["LocalQueue gpu doesn't exist", true],
  ['ClusterQueue gpu is inactive', false],
  ['words of a later release', false],
])('K11: shows "%s", and whether it is for good (%s)', (message, isForGood) => {
  const workload = { spec: {}, status: { conditions: [{ type: 'QuotaReserved', status: 'False', message }] } };
  const detail = `${isForGood ? `${NEVER} ` : ''}Kueue says: ${message}`;
  const waitReason = isForGood ? 'impossible' : message.includes(FULL) ? 'limit' : undefined;
  expect(whySuspended(JOB, workload, [])).toEqual({ state: 'queued', detail, waitReason });
});

test.each([
  [undefined, [], 'no Workload'],
  ['hidden', [], 'the queue gpu. You may not read Workloads'],
  ['hidden', [{ type: 'Normal', reason: 'Stopped', message: 'Preempted' }], 'the queue gpu. Preempted'],
  [{ spec: {} }, [], 'not looked'],
  [{ spec: { active: false } }, [], `${NEVER} Kueue has deactivated it.`],
])('explains the Workload %j with the events %j', (workload, events, words) => {
  expect(whySuspended(JOB, workload, events).detail).toContain(words);
});

test.each([
  ['exceeded quota: q, requested: gpu=1, used: gpu=1, limited: gpu=1', undefined, false],
  ['exceeded quota: q, requested: cpu=500m,gpu=1, used: cpu=2,gpu=1, limited: cpu=2,gpu=1', undefined, false],
  ['exceeded quota: q, requested: cpu=1,gpu=10, used: cpu=2,gpu=0, limited: cpu=2,gpu=9', undefined, true],
  ['failed quota: q: must specify limits.cpu', { reason: 'rejected' }, false],
  ['unable to validate against any security context constraint', { reason: 'rejected', hopeless: true }, false],
])('K13: reads the refusal "%s"', (words, trouble, isForGood) => {
  const refused = { reason: 'FailedCreate', message: `Error creating: pods "p" is forbidden: ${words}` };
  const detail = `${isForGood ? `${NEVER} ` : ''}Its pod was refused: ${words}`;
  const codes = isForGood ? { waitReason: 'impossible' } : !trouble && { waitReason: 'limit', outlook: 'yes' };
  expect(whyNoPod([refused])).toEqual({ state: 'queued', detail, trouble, ...codes });
  expect(whyNoPod([refused, { reason: 'SuccessfulCreate' }])).toEqual({ state: 'starting' });
});

const PULLING = { type: 'Normal', reason: 'Pulling', message: 'Pulling image' };
const mountFailed = (message) => ({ type: 'Warning', reason: 'FailedMount', message });

test.each([
  ['ImagePullBackOff', [], { reason: 'image', hopeless: false }, 'image'],
  ['ImagePullBackOff', [PULLING], undefined, 'image'],
  ['InvalidImageName', [], { reason: 'image', hopeless: true }, 'image'],
  ['CreateContainerConfigError', [], { reason: 'setup' }, undefined],
  ['ContainerCreating', [PULLING], undefined, 'image'],
  ['ContainerCreating', [mountFailed('secret "s" not found')], { reason: 'setup' }, 'volume'],
  ['ContainerCreating', [mountFailed('timed out waiting for the condition')], undefined, 'volume'],
])('K4: %s with the events %j has the trouble %j', (reason, events, trouble, waitReason) => {
  const pod = { status: { containerStatuses: [{ name: 'job', state: { waiting: { reason } } }] } };
  const { outlook: _, ...wait } = whyNotStarted(pod, events);
  expect(wait).toEqual({ state: 'starting', detail: expect.any(String), trouble, waitReason });
});

test.each([
  ['0/2 nodes are available: 2 Insufficient nvidia.com/gpu.', 'resources'],
  ['0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims.', 'volume'],
  ["0/2 nodes are available: 2 node(s) didn't match Pod's node affinity/selector.", undefined],
])('codes the scheduler\'s "%s" as %s', (message, waitReason) => {
  const pod = { status: { conditions: [{ type: 'PodScheduled', status: 'False', message }] } };
  expect(whyNotStarted(pod, [])).toEqual({ state: 'queued', detail: expect.stringContaining(message), waitReason });
});
