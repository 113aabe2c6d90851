import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { open } from '../../../src/backends/kubernetes/index.ts';
import { jobManifest, queueOf } from '../../../src/backends/kubernetes/manifest.ts';
import { mergePatch } from '../../../src/backends/kubernetes/pod-spec.ts';
import { refusal } from '../config/project.ts';
import { submission } from './job.ts';

const EVERY_KEY = `
namespace = "research"
workspace = "lab"
queues = { h100 = "h100-queue" }
gpu_selectors = { h100 = { "nvidia.com/gpu.product" = "H100" } }
node_selector = { zone = "a" }
tolerations = ["nvidia.com/gpu", "team=ml:NoSchedule", { key = "spot", operator = "Exists", tolerationSeconds = 60 }]
volumes."/data" = { claim = "lab", sub_path = "data", read_only = true }
volumes."/scratch" = { size = "100G", class = "fast" }
volumes."/keys" = { secret = "keys" }
shm = "8G"
uid = 1000
gid = 2000
fs_group = 3000
labels = { team = "ml" }
annotations = { note = "yes" }
resources = { "rdma/rdma" = 1 }
pull_policy = "Always"
pull_secrets = "registry"
service_account = "trainer"
entrypoint = true
patch.spec.template.spec.containers = [{ name = "job", resources.limits.cpu = "16" }]`;

const CASES = {
  bare: ['', {}],
  restricted: ['restricted = true', {}],
  'every-key': [EVERY_KEY, { gpus: 'h100:8', cpus: '8', memory: '1.5G', time: '4h', priority: 'high', retries: '2' }],
};

test.each(Object.keys(CASES))('the Job for %s is as its golden file says', async (name) => {
  const job = submission(...CASES[name]);
  await expect(stringify(parse(open(job.cluster, {}).scheduler.plan(job).text))).toMatchFileSnapshot(
    `golden/${name}.yaml`,
  );
});

test('leaves the uid to a cluster that assigns one', () => {
  const job = submission('restricted = true');
  const { securityContext } = jobManifest({ ...job.cluster, assignsUid: true }, job, []).spec.template.spec;
  expect(securityContext).toEqual({ runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } });
});

test.each([
  ['queues = { a100 = "a", none = "cpu" }', { gpus: 'A100:2' }, 'a'],
  ['queues = { a100 = "a", none = "cpu" }', { gpus: '2' }, 'a'],
  ['queues = { a100 = "a", none = "cpu" }', {}, 'cpu'],
  ['queues = { a100 = "a" }', { gpus: 'h100', queue: 'mine' }, 'mine'],
  ['queues = { a100 = "a", any = "all" }', { gpus: '1' }, 'all'],
  ['queues = { any = "all" }\ngpu_selectors.h100.model = "h"', { gpus: 'h100' }, 'all'],
  ['gpu_selectors.h100.model = "h"', { gpus: 'h100' }, undefined],
  ['', { gpus: '1' }, undefined],
])('with %j, %j goes to the queue %s', (settings, request, queue) => {
  const { cluster, spec } = submission(settings, request);
  expect(queueOf(cluster, spec)).toBe(queue);
});

test.each([
  ['queues = { a100 = "a" }', { gpus: 'h100' }, 'Name one of a100'],
  ['queues = { any = "all" }', { gpus: 'constructor' }, 'no queue or node selector'],
  ['queues = { a100 = "a", h100 = "h" }', { gpus: '1' }, 'a queue for each type'],
  ['', { gpus: '0.5' }, 'whole GPUs'],
  ['workspace = "lab"', { workdir: '/app', outputs: ['*.pt'] }, 'on no volume claim'],
  ['workspace = "lab"\nroot = "/elsewhere"', {}, 'on the workspace'],
  ['uid = "me"', {}, 'not a numeric id'],
  ['gid = -1', {}, 'not a numeric id'],
  ['shm = "lots"', {}, 'like "8G"'],
  ['shm = 64', {}, 'like "8G"'],
  ['pull_policy = "sometimes"', {}, 'always'],
  ['volumes = { data = "claim" }', {}, 'absolute path'],
  ['volumes."/data" = { claim = "a", size = "1G" }', {}, 'exactly one of'],
  ['volumes."/data" = { clam = "a" }', {}, 'claim'],
  ['volumes."/data" = { size = "0G" }', {}, 'above zero'],
  ['workspace = "lab"\nvolumes."/workspace" = "other"', {}, 'sortie mounts'],
  ['volumes."/.sortie/in" = "other"', {}, 'sortie mounts'],
  ['tolerations = ["a=b:NoShedule"]', {}, 'NoSchedule'],
  ['patch = "text"', {}, 'table'],
  ['patch.metadata.name = "mine"', {}, 'finds the job'],
  ['patch.metadata.namespace = "other"', {}, 'finds the job'],
  ['patch.spec.template.metadata.labels."sortie/id" = "mine"', {}, 'finds the job'],
])('refuses %j with %j as bad usage', (settings, request, words) => {
  const plan = () => {
    const job = submission(settings, request);
    open(job.cluster, {}).scheduler.plan(job);
  };
  expect(refusal(plan)).toContain(words);
});

test('a patch merges tables by key and named lists by name, and replaces other lists', () => {
  const base = { kept: 1, args: ['a'], items: [{ name: 'x', a: 1 }, { name: 'y' }] };
  const patch = { args: ['b'], items: [{ name: 'z' }, { name: 'x', b: 2 }] };
  expect(mergePatch(base, patch)).toEqual({
    kept: 1,
    args: ['b'],
    items: [{ name: 'x', a: 1, b: 2 }, { name: 'y' }, { name: 'z' }],
  });
});

test('a patch adds a second mount of one volume', () => {
  const mounts = [{ name: 'lab', mountPath: '/workspace' }];
  const more = [{ name: 'lab', mountPath: '/data' }];
  expect(mergePatch(mounts, more)).toEqual([...mounts, ...more]);
});
