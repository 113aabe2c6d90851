import { expect, test } from 'vitest';
import { clusterQueueLoads, nodeLoads } from '../../../src/backends/kubernetes/insight/loads.ts';

const GPU = 'nvidia.com/gpu';
const node = (name, gpus) => ({ metadata: { name }, status: { allocatable: { [GPU]: gpus } } });
const pod = (name, nodeName, gpus, phase = 'Running') => ({
  metadata: { name, namespace: 'lab' },
  spec: { nodeName, containers: [{ resources: { requests: { [GPU]: gpus } } }] },
  status: { phase },
});

test("a ClusterQueue's quota is that of all its flavors; without it, its LocalQueues add up", () => {
  const status = { admittedWorkloads: 1, pendingWorkloads: 2, reservingWorkloads: 3 };
  const flavors = ['a', 'b'].map((name) => ({ name, resources: [{ name: GPU, nominalQuota: '4' }] }));
  const shared = { metadata: { name: 'q' }, spec: { queueingStrategy: 'StrictFIFO', resourceGroups: [{ flavors }] } };
  const localQueues = Array(2).fill({ spec: { clusterQueue: 'q' }, status });
  expect(clusterQueueLoads({ hasKueue: true, localQueues, clusterQueues: [{ ...shared, status }] }, GPU)).toEqual([
    { name: 'q', admitted: 1, pending: 2, reserving: 3, totalGpus: 8, strategy: 'StrictFIFO' },
  ]);
  expect(clusterQueueLoads({ hasKueue: true, localQueues }, GPU)).toEqual([
    { name: 'q', admitted: 2, pending: 4, reserving: 6, totalGpus: null, strategy: null },
  ]);
  expect([true, false].map((hasKueue) => clusterQueueLoads({ hasKueue }, GPU))).toEqual([null, []]);
});

test("a node's use is known only to one who sees every namespace's pods", () => {
  const nodes = [node('b', '4'), node('a', '8'), node('cpu', undefined)];
  const pods = [pod('p', 'a', '2'), pod('plain', 'a', undefined), pod('pulling', 'b', '1', 'Pending')];
  const running = [{ namespace: 'lab', name: 'p', gpus: 2 }];
  expect(nodeLoads({ nodes, pods }, GPU)).toEqual([
    { name: 'a', totalGpus: 8, usedGpus: 2, pods: running },
    { name: 'b', totalGpus: 4, usedGpus: 0, pods: [] },
  ]);
  expect(nodeLoads({ nodes, ownPods: pods }, GPU).map(({ usedGpus }) => usedGpus)).toEqual([null, null]);
  expect(nodeLoads({ ownPods: pods }, GPU)).toEqual([{ name: 'a', totalGpus: null, usedGpus: null, pods: running }]);
  expect(nodeLoads({}, GPU)).toBeNull();
});
