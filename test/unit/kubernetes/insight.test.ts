import { expect, test } from 'vitest';
import { ofAdmission } from '../../../src/backends/kubernetes/insight/admission.ts';
import { capacityOf } from '../../../src/backends/kubernetes/insight/capacity.ts';
import { ofWait } from '../../../src/backends/kubernetes/insight/diagnosis.ts';
import { amountOf } from '../../../src/backends/kubernetes/insight/objects.ts';
import { ofUnscheduled } from '../../../src/backends/kubernetes/insight/placement.ts';
import { whyNoPod, whyNotStarted } from '../../../src/backends/kubernetes/waiting.ts';
import { ofRunaiWait } from '../../../src/backends/runai/diagnosis.ts';
import { asJob } from '../../../src/backends/runai/listing.ts';

const GPU = 'nvidia.com/gpu';
const node = (name, { ready = 'True', unschedulable = false, gpus = '8' } = {}) => ({
  metadata: { name, labels: { 'nvidia.com/gpu.product': 'H100' } },
  spec: { unschedulable },
  status: { allocatable: { [GPU]: gpus }, conditions: [{ type: 'Ready', status: ready }] },
});
const pod = (gpus, nodeName?, message?) => ({
  spec: { nodeName, containers: [{ resources: { requests: { [GPU]: gpus } } }] },
  status: { conditions: [{ type: 'PodScheduled', status: 'False', message }] },
});
const localQueue = (name) => ({ metadata: { name }, spec: { clusterQueue: 'shared' } });
const SHARED = {
  metadata: { name: 'shared' },
  spec: { resourceGroups: [{ flavors: [{ name: 'a100', resources: [{ name: GPU, nominalQuota: '8' }] }] }] },
  status: { pendingWorkloads: 5, flavorsReservation: [{ name: 'a100', resources: [{ name: GPU, total: '10' }] }] },
};

test.each([
  ['8', 8],
  ['500m', 0.5],
  ['1.5Gi', 1.5 * 2 ** 30],
  ['2k', 2000],
  ['1e3', 1000],
  ['1M', 1e6],
  [undefined, 0],
])('reads the quantity %s', (text, amount) => expect(amountOf(text)).toBe(amount));

test('a GPU is free if its node is in service, and no pod there has asked for it', () => {
  const nodes = [
    node('a'),
    node('b', { unschedulable: true }),
    node('c', { ready: 'Unknown' }),
    node('d', { gpus: '0' }),
  ];
  const pods = [pod('2', 'a'), pod('1', 'a'), pod('4')];
  expect(capacityOf({ nodes, pods }, GPU).gpus).toEqual([{ type: 'H100', free: 5, total: 24 }]);
  expect(capacityOf({ nodes }, GPU).gpus).toEqual([{ type: 'H100', free: null, total: 24 }]);
});

test('a ClusterQueue counts once, and has nothing free while it borrows', () => {
  const sight = { hasKueue: true, localQueues: ['a', 'b'].map(localQueue), clusterQueues: [SHARED] };
  const { gpus, queues } = capacityOf(sight, GPU);
  expect(gpus).toEqual([{ type: 'a100', free: 0, total: 8 }]);
  expect(queues[0]).toMatchObject({ waiting: 5, usedGpus: 10, freeGpus: 0, totalGpus: 8 });
});

test.each([
  [`insufficient quota for ${GPU} in flavor a, request > maximum capacity (9 > 4)`, 'no', '4 GPUs at most'],
  ['insufficient quota for memory in flavor a, request (9Gi) > maximum capacity (8Gi)', 'no', '8Gi of memory at most'],
  [
    `insufficient quota for ${GPU} in flavor a, request > maximum capacity (9 > 8), insufficient quota for ${GPU} in flavor b, request > maximum capacity (9 > 2)`,
    'no',
    '8 GPUs at most',
  ],
  [`insufficient unused quota for ${GPU} in flavor a100, 1 more needed`, 'yes', '10 of 8 GPUs in use'],
  ['ClusterQueue shared is inactive', 'blocked', 'admits nothing'],
])('judges Kueue\'s "%s"', (message, outlook, fact) => {
  const workload = {
    metadata: { creationTimestamp: '', labels: { 'kueue.x-k8s.io/job-uid': 'u' } },
    spec: { queueName: 'q' },
    status: { conditions: [{ type: 'QuotaReserved', status: 'False', message }] },
  };
  const lists = { workloads: [workload], workloadEvents: [], localQueues: [localQueue('q')], clusterQueues: [SHARED] };
  expect(ofAdmission({ queue: 'q', jobUid: 'u', gpuResource: GPU, ...lists })).toMatchObject({
    outlook,
    facts: [expect.stringContaining(fact)],
  });
});

test('tells a full node from a small one, and sees that one is being added', () => {
  const message = `0/1 nodes are available: 1 Insufficient ${GPU}. preemption: 0/1 nodes are available`;
  const outlookFor = (gpus, events = []) =>
    ofUnscheduled(pod(gpus, undefined, message), events, [node('a')], GPU).outlook;
  expect([outlookFor('8'), outlookFor('9'), outlookFor('9', [{ reason: 'TriggeredScaleUp' }])]).toEqual([
    'yes',
    'no',
    'yes',
  ]);
});

const unstarted = (reason, message, events = []) =>
  whyNotStarted({ status: { containerStatuses: [{ name: 'job', state: { waiting: { reason, message } } }] } }, events);
const overQuota = (cpus) =>
  whyNoPod([
    { reason: 'FailedCreate', message: `exceeded quota: q, requested: cpu=${cpus}, used: cpu=2, limited: cpu=2` },
  ]);
const PULLING = { type: 'Normal', reason: 'Pulling', message: 'Pulling image' };

test.each([
  [whyNoPod([]), 'yes'],
  [unstarted('ContainerCreating', '', [PULLING]), 'yes'],
  [unstarted('ErrImagePull', 'x: not found'), 'no'],
  [unstarted('ErrImagePull', 'i/o timeout'), 'unknown'],
  [unstarted('ImagePullBackOff', 'Back-off', [PULLING]), 'unknown'],
  [unstarted('CreateContainerConfigError', 'secret "s" not found'), 'blocked'],
  [overQuota(1), 'yes'],
  [overQuota(3), 'no'],
])('judges the wait %j', (wait, outlook) => {
  expect(ofWait({ startGraceSeconds: 120 }, wait).outlook).toBe(outlook);
});

test("knows Run:ai's own reasons, and leaves the rest to Kubernetes", () => {
  const ofListed = (phase, message) =>
    ofRunaiWait(whyNoPod([], asJob({ name: 'a', phase, message }).waiting), ['a100']);
  expect(ofListed('pending', 'NonPreemptibleOverQuota').advice[0]).toContain('--preemptible');
  expect(ofListed('stopped').outlook).toBe('blocked');
  expect(ofListed('pending')).toBeUndefined();
  const unanswered = whyNotStarted({ spec: { schedulerName: 'kai-scheduler' } }, []);
  expect(ofRunaiWait(unanswered, ['a100']).facts[0]).toContain('a node pool a100');
});
