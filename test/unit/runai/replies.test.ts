import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { observeJobs } from '../../../src/backends/kubernetes/observe.ts';
import { CliLauncher } from '../../../src/backends/runai/cli-launcher.ts';
import { CliPods } from '../../../src/backends/runai/cli-pods.ts';
import { Project } from '../../../src/backends/runai/project.ts';
import { StandInRunai } from '../../support/runai-stand-in.ts';
import { submission } from './job.ts';

/** A project whose runai gives these replies. A reply that is an Error is what it fails with. */
function replying(reply, request = {}) {
  const [standIn, home] = [new StandInRunai(2), mkdtempSync(join(tmpdir(), 'sortie-replies-'))];
  onTestFinished(() => {
    standIn.remove();
    rmSync(home, { recursive: true });
  });
  const job = submission(`command = "${standIn.program}"\nuse_api = false`, request);
  const project = new Project(job.cluster, { env: process.env, home });
  const { command } = project;
  const run = command.run.bind(command);
  vi.spyOn(command, 'run').mockImplementation(async (words) => {
    if (words.includes('--help')) return run(words);
    const answer = await reply(words.join(' '));
    if (answer instanceof Error) throw command.failure(answer.message);
    return { stdout: JSON.stringify(answer), stderr: '' };
  });
  const launcher = new CliLauncher({ cluster: job.cluster, hasApi: false, surroundings: { home } }, project);
  const pods = new CliPods(project, 1);
  const observeFrom = (status, ...ids) => {
    const records = ids.map((id) => ({ ...job, id, placement: {}, status }));
    const store = { keepsFiles: true, settle: async (_, settled) => settled };
    return observeJobs({ cluster: job.cluster, access: pods, launcher, store, admissionOf: async () => {} }, records);
  };
  const observe = (...ids) => observeFrom({ state: 'running', attempt: 1 }, ...ids);
  return { job, project, launcher, pods, observe, observeFrom };
}

const page = (names, next?) => ({ workloads: names.map((name) => ({ name, phase: 'Running' })), next });

test('reads every page, and misses no job that a deletion shifts between two', async () => {
  let names = ['a', 'b', 'c', 'd', 'e'];
  const { project } = replying((line) => {
    const from = Number(/--next-token (\d+)/.exec(line)?.[1] ?? 0);
    const reply = page(names.slice(from, from + 2), from + 2);
    names = names.filter((name) => name !== 'a');
    return reply;
  });
  expect((await project.list(0)).map(({ name }) => name)).toEqual(expect.arrayContaining(['b', 'c', 'd', 'e']));
});

test('does not take pages that never end for the list', async () => {
  await expect(replying(() => page(['a'], 1)).project.list(0)).rejects.toThrow('a form that sortie does not know');
});

test.each([
  [{}, 'succeeded'],
  [{ interactive: true, time: '1h' }, 'lost'],
])('a completed job %j whose log has gone is %s', async (request, state) => {
  const reply = (line) => (line.includes('list') ? [{ name: 'a', phase: 'Completed' }] : new Error('no pod found'));
  const [seen] = await replying(reply, request).observe('a');
  expect(seen.status.state).toBe(state);
});

test('a log that cannot be read makes only its own job stale, and a failure has the reason that Run:ai gives', async () => {
  const phases = { a: 'Error', b: 'OOMKilled', c: 'Evicted' };
  const { observe } = replying((line) => {
    if (line.includes('logs a')) return new Error('dial tcp: connection refused');
    return Object.entries(phases).map(([name, phaseReason]) => ({ name, phase: 'Failed', phaseReason }));
  });
  expect(await observe('a', 'b', 'c')).toMatchObject([
    { status: { state: 'running' }, staleBecause: expect.stringContaining('connection refused') },
    { status: { state: 'failed', reason: 'oom' } },
    { status: { state: 'failed', detail: 'Evicted' } },
  ]);
});

test('a deletion counts as done only if it is the workload that is missing', async () => {
  const deleting = (said) => {
    const { job, launcher } = replying((line) => (line.includes('list') ? page(['job-abc123']) : new Error(said)));
    return launcher.delete(job);
  };
  await expect(deleting('workload job-abc123 not found')).resolves.toBeUndefined();
  await expect(deleting('cluster not found')).rejects.toThrow('cluster not found');
});

/** A workload `a` that runs in the pod `a-1`. `onDescribe` happens between a list and a description. */
function workload(onDescribe = {}) {
  const now = { phase: 'Running', pod: 'a-1' };
  const reply = (line) => {
    if (line.includes('list')) return [{ name: 'a', phase: now.phase }];
    return { pods: [{ name: Object.assign(now, onDescribe).pod }] };
  };
  return { now, ...replying(reply) };
}

test.each(['a-2', undefined])('a preemption after a list does not make the pod %s one that runs', async (pod) => {
  expect(await workload({ phase: 'Pending', pod }).pods.podsOf('a')).toEqual([]);
  const [{ status }] = await workload({ phase: 'Pending', pod }).observeFrom({ state: 'queued', attempt: 1 }, 'a');
  expect([status.attempt, status.instance]).toEqual([1, undefined]);
});

test.each([
  { state: 'queued', attempt: 2 },
  { state: 'running', attempt: 2, instance: 'a-2' },
])('a preemption that only another process saw is counted once, from %j', async (recorded) => {
  const { now, observe, observeFrom } = workload();
  expect(await observe('a')).toMatchObject([{ status: { attempt: 1, instance: 'a-1' } }]);
  now.pod = 'a-2';
  expect(await observeFrom(recorded, 'a')).toMatchObject([
    { status: { state: 'running', attempt: 2, instance: 'a-2' } },
  ]);
});

test('a slow answer does not replace that of a later question', async () => {
  const slow = [];
  const { project } = replying(() =>
    slow.length ? [{ name: 'a', phase: 'Pending' }] : new Promise((resolve) => slow.push(resolve)),
  );
  const first = project.list(0);
  await vi.waitUntil(() => slow.length, { timeout: 30_000 });
  await project.list(0);
  slow[0](page(['a']));
  await first;
  expect(await project.list(Number.POSITIVE_INFINITY)).toMatchObject([{ phase: 'pending' }]);
});
