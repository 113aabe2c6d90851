import { expect, test } from 'vitest';
import { requireFitForLoginNode } from '../../../src/config/honoured.ts';
import { type JobRequest, requireHonoured, resolveRerun, resolveTargets } from '../../../src/config/index.ts';
import { makeProject, refusal, USER_FILE } from './project.ts';

const CLUSTERS = `[clusters]
slurm = { type = "slurm" }
whole = { type = "slurm", memory_flag = "none" }
kube = { type = "kubernetes" }
runai = { type = "runai", project = "p" }
`;
const FILES = { [USER_FILE]: CLUSTERS, 'gpu.sh': '#!/bin/sh\n#SBATCH --gres=gpu:1\ntrue\n' };

/** Gives the notes of a submission to these places. */
function submitting(on: string | undefined, request: JobRequest, toml = ''): string[] {
  const { adHoc } = makeProject({ ...FILES, 'sortie.toml': toml });
  return requireHonoured((on?.split(',') ?? [undefined]).map((place) => adHoc({ ...request, on: place })));
}

test.each<[JobRequest, string]>([
  [{ queue: 'q' }, 'slurm kube runai'],
  [{ image: 'i' }, 'slurm kube runai'],
  [{ account: 'a' }, 'slurm'],
  [{ sbatch: ['--qos=high'] }, 'slurm'],
  [{ binds: ['/data'], image: 'i' }, 'slurm'],
  [{ containerOptions: ['--nv'], image: 'i' }, 'slurm'],
  [{ priority: 'high' }, 'kube runai'],
  [{ keep: true }, 'kube runai'],
  [{ nodeSelector: { a: 'b' } }, 'kube runai'],
  [{ gpuMemory: '10G' }, 'runai'],
  [{ nodePools: 'a' }, 'runai'],
  [{ preemptible: false }, 'runai'],
  [{ expose: [80] }, 'runai'],
  [{ cpus: 1, memory: '1M', time: '1h', keep: false, sbatch: [] }, 'local slurm kube runai'],
  [{ cpus: 100_000 }, 'slurm kube runai'],
  [{ memory: '900T' }, 'slurm kube runai'],
])('%j is taken by %s, and refused by the others', (request, takers) => {
  for (const on of ['local', 'slurm', 'kube', 'runai']) {
    if (takers.includes(on)) expect(submitting(on, request)).toEqual([]);
    else expect(refusal(() => submitting(on, request))).toMatch(/^--[a-z-]+(:| would have no effect)/);
  }
});

test.each<[string | undefined, JobRequest, string]>([
  [undefined, { cpus: 1 }, 'with no --on'],
  [undefined, { memory: '1M' }, 'with no --on'],
  [undefined, { gpuMemory: '1G' }, 'Name a cluster with --on'],
  [undefined, { script: 'gpu.sh' }, "The script's request for GPUs"],
  ['slurm', { binds: ['/data'] }, '--bind would have no effect: the job has no image'],
  ['slurm', { maxParallel: 2 }, 'not a sweep'],
  ['slurm', { taskFolder: 'node' }, 'not a sweep'],
  ['slurm', { requeue: false, maxAttempts: 2 }, 'not requeued'],
  ['slurm', { sync: 'git', uploadIgnored: true }, 'takes no snapshot'],
  ['slurm', { time: '1h', sbatch: ['--time=5'] }, '--time would have no effect: --sbatch=--time asks'],
  ['whole', { memory: '1G' }, "sets a job's memory itself"],
  ['slurm/a', { queue: 'b' }, 'slurm/a names another'],
  ['kube/@lab', {}, 'The account in kube/@lab'],
  ['slurm,local', { priority: 'high' }, '--priority would have no effect'],
  ['slurm,kube', { sbatch: ['--gpus=1'] }, 'on kube it would have none'],
  ['slurm,local', { script: 'gpu.sh' }, 'on local it would have none'],
])('on %s, %j is refused', (on, request, words) => expect(refusal(() => submitting(on, request))).toContain(words));

test('in a race it is enough that one cluster honours a flag', () => {
  expect(submitting('slurm,kube', { account: 'a', priority: 'high' })).toEqual([
    expect.stringContaining('--priority has no effect if slurm wins'),
    expect.stringContaining('--account has no effect if kube wins'),
  ]);
});

test("a file's keys may have no effect, except for a job's share of a GPU", () => {
  const toml =
    '[defaults]\nqueue = "q"\npriority = "p"\ncpus = 999\n[jobs.a]\naccount = "a"\n[jobs.b]\ngpu_memory = "1G"';
  expect(submitting(undefined, { job: 'a' }, toml)).toEqual([]);
  expect(refusal(() => submitting('slurm', { job: 'b' }, toml))).toContain('on slurm the job would have none');
  expect(submitting('slurm', { job: 'b', gpus: 1 }, toml)).toEqual([]);
});

test('a gate time needs a race, and a rerun needs its share of a GPU', () => {
  const { load, adHoc } = makeProject(FILES);
  expect(refusal(() => resolveTargets(load(), { gateTime: '5s' }))).toContain('without a race');
  const shared = adHoc({ on: 'runai', gpuMemory: '1G' });
  expect(refusal(() => resolveRerun(load(), shared, { on: 'slurm' }))).toContain('would have none');
});

test('a command on a login node takes no field that is for a scheduler', () => {
  const config = makeProject().load();
  expect(() => requireFitForLoginNode(config, { command: ['true'], env: { A: '1' }, outputs: ['a'] })).not.toThrow();
  for (const request of [{ gpus: 1 }, { time: '1h' }, { after: ['a'] }])
    expect(refusal(() => requireFitForLoginNode(config, request))).toContain('no effect on a login node');
});

test('a variable that is passed on stays a secret in a rerun on another cluster', () => {
  const { load, adHoc } = makeProject(FILES, { env: { A: 'first' } });
  const stored = adHoc({ env: { A: null } });
  const moved = resolveRerun({ ...load(), env: { A: 'second' } }, stored, { on: 'slurm' });
  expect([stored.secrets, moved.secrets]).toEqual([{ A: 'first' }, { A: 'second' }]);
  expect(JSON.stringify([stored.spec, moved.spec])).not.toMatch(/first|second/);
});
