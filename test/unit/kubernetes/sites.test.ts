import { expect, test } from 'vitest';
import { complaintOfVersion } from '../../../src/backends/kubernetes/job-fields.ts';
import { boundsOf, helperResources } from '../../../src/backends/kubernetes/limit-ranges.ts';
import { jobManifest } from '../../../src/backends/kubernetes/manifest.ts';
import { Namespace } from '../../../src/backends/kubernetes/namespace.ts';
import { taskAt } from '../../../src/backends/kubernetes/sweeps/fillers.ts';
import { refusal } from '../config/project.ts';
import { submission } from './job.ts';

function jobUnder(found, settings, request) {
  const job = submission(settings, request);
  return jobManifest({ ...job.cluster, ...found }, job, []);
}

const containerOf = (manifest) => manifest.spec.template.spec.containers[0];
const bounded = (...limits) => ({
  bounds: boundsOf([{ spec: { limits: limits.map((each) => ({ type: 'Container', ...each })) } }]),
});

test.each([
  [['v1beta1'], 'v1beta1'],
  [['v1beta1', 'v1beta2'], 'v1beta2'],
  [['v1beta2'], 'v1beta2'],
])('where Kueue serves %j, its Workloads are read as %s', async (served, version) => {
  const workload = { metadata: { name: 'job-train-12345' } };
  const api = {
    call: async () => ({ versions: served.map((each) => ({ version: each })) }),
    list: async (path) => ({
      items: path === `/apis/kueue.x-k8s.io/${version}/namespaces/lab/workloads` ? [workload] : [],
    }),
  };
  expect(await new Namespace(api, 'lab').workloadsOf([{ metadata: { uid: 'uid' } }])).toEqual([workload]);
});

test.each([
  [{ default: { cpu: '1' } }, '8'],
  [{ default: { cpu: '16' } }, undefined],
  [{ default: { cpu: '64' }, maxLimitRequestRatio: { cpu: '2' } }, '8'],
  [{ type: 'Pod', max: { cpu: '32' } }, '8'],
  [{ default: { memory: '1Gi' } }, undefined],
  [{ type: 'PersistentVolumeClaim', max: { cpu: '1' } }, undefined],
])('under the LimitRange %j, 8 CPUs have the limit %s', (limit, cpu) => {
  const { resources } = containerOf(jobUnder(bounded(limit), '', { cpus: '8' }));
  expect([resources.requests.cpu, resources.limits?.cpu]).toEqual(['8', cpu]);
});

test.each([
  [{ max: { memory: '4Gi' } }, { memory: '8G' }, 'Lower --memory'],
  [{ min: { cpu: '1' } }, { cpus: '0.5' }, 'Raise --cpus'],
  [{ max: { 'nvidia.com/gpu': '2' } }, { gpus: '4' }, 'Lower --gpus'],
])('under the LimitRange %j, %j is refused', (limit, request, words) => {
  expect(refusal(() => jobUnder(bounded(limit), '', request))).toContain(words);
});

test("a helper pod keeps within several LimitRanges' bounds and ratios", () => {
  const cluster = bounded({ min: { cpu: '2' }, max: { memory: '500M' } }, { maxLimitRequestRatio: { memory: '4' } });
  expect(helperResources(cluster)).toEqual({
    requests: { cpu: '2', memory: '125000000' },
    limits: { cpu: '2', memory: '500000000' },
  });
});

test.each([
  ['resources = { "nvidia.com/mig-1g.10gb" = 1 }', false],
  ['resources = { "nvidia.com/gpu.shared" = 1 }', false],
  ['resources = { "volcano.sh/vgpu-number" = 1 }', false],
  ['patch.spec.template.spec.containers = [{ name = "job", resources.limits."nvidia.com/gpu" = 1 }]', false],
  ['patch.spec.template.spec.containers = [{ name = "job", resources.claims = [{ name = "h100" }] }]', false],
  ['resources = { "nvidia.com/gpu" = 0 }', true],
  ['resources = { "rdma/rdma" = 1 }', true],
])("with %s, that the node's GPUs are hidden is %s", (settings, isHidden) => {
  const { env = [] } = containerOf(jobUnder({}, settings, {}));
  expect(env.some(({ name }) => name === 'NVIDIA_VISIBLE_DEVICES')).toBe(isHidden);
});

test('the user may let an autoscaler evict a job', () => {
  const key = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
  const { spec } = jobUnder({}, `annotations."${key}" = "true"`, {});
  expect(spec.template.metadata.annotations[key]).toBe('true');
});

test.each([
  ['in no queue', '', true, [0, 1, 2]],
  ['in a queue', 'queues.none = "cpu"', true, [0, 1, 2, -1, -1]],
  ['in a queue, two at a time', 'queues.none = "cpu"\nmax_parallel = 2', true, [0, 1, 2, -1]],
  ['in a queue, on one node', 'queues.none = "cpu"', false, [-1, -1, -1, -1, 0, 1, 2]],
])('the indexes of a sweep %s', (_, settings, isShareable, tasks) => {
  const { metadata, spec } = jobUnder({ autoWorkspace: { isShareable } }, settings, { sweep: ['n=1,2,3'] });
  for (const each of [metadata, spec.template.metadata])
    expect(Array.from({ length: spec.completions }, (_, index) => taskAt(each, index))).toEqual(tasks);
});

test.each([
  ['v1.28.15-eks-7f9249a', true],
  ['v1.29.0', false],
  ['v1.34.1+k3s1', false],
])('that check objects to Kubernetes %s is %s', (version, objects) => {
  expect(complaintOfVersion(version) !== undefined).toBe(objects);
});
