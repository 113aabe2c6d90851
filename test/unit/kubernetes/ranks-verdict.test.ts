import { expect, test } from 'vitest';
import { parsePodExit } from '../../../src/backends/kubernetes/exit-record.ts';
import {
  podsThatMatter,
  verdictOfRanks,
  verdictOfWaitingRanks,
} from '../../../src/backends/kubernetes/ranks/verdict.ts';

const START = '2026-01-01T00:00:00Z';
const SECONDS = Date.parse(START) / 1000;
const record = (code, after, cause = 'exit') => `1 ${code} ${cause} ${SECONDS + after} 0 0 none`;

const running = { state: { running: { startedAt: START } } };
const logged = (code, after) => ({ ...running, logged: parsePodExit(record(code, after)) });
const ended = (...words: [number, number, string?]) => ({
  state: { terminated: { exitCode: words[0], message: `sortie ${record(...words)}\n`, startedAt: START } },
});
const waiting = (reason) => ({ state: { waiting: { reason } } });
const GRACE = 30;
const deleted = (pod, after) => ({
  ...pod,
  deletionTimestamp: new Date((SECONDS + after + GRACE) * 1000).toISOString(),
});

function podsOf(ranks) {
  return ranks.map(({ state, logged, deletionTimestamp, nodeName = 'node' }, rank) => ({
    logged,
    metadata: {
      uid: `pod-${rank}`,
      deletionTimestamp,
      deletionGracePeriodSeconds: GRACE,
      annotations: { 'batch.kubernetes.io/job-completion-index': String(rank) },
    },
    spec: { nodeName },
    status: { containerStatuses: state && [{ name: 'job', state }] },
  }));
}

const known = {
  id: 'job',
  status: { state: 'starting', attempt: 1, instance: 'pod-0,' },
  spec: { nodes: 2, command: {} },
};

function judge(ranks, secondsLater) {
  const pods = podsOf(ranks);
  const { status, toStop } = verdictOfRanks(known, pods, (pod) => pod.logged, (SECONDS + secondsLater) * 1000);
  return [status?.state, status?.commandCode, toStop.length];
}

const GOES_ON = ['running', undefined, 0];

test.for([
  ['the earlier failure decides', [ended(9, 2), ended(7, 1)], ['failed', 7, 0]],
  ['a rank that still runs is stopped', [logged(9, 2), running], ['running', undefined, 1]],
  [
    'a pod whose start is yet to be reported may have failed first',
    [logged(9, 2), waiting('ContainerCreating')],
    GOES_ON,
  ],
  ['so may one with no status at all', [logged(9, 2), {}], GOES_ON],
  ['but it is not waited for long', [logged(9, 2), waiting('ContainerCreating')], ['failed', 9, 0], 30],
  ['not even if the clocks differ', [logged(9, 2), waiting('ContainerCreating')], ['failed', 9, 0], -3600],
  ['a pod that cannot start is not waited for', [logged(9, 2), waiting('ErrImagePull')], ['failed', 9, 0]],
  ['nor one with no node', [logged(9, 2), { nodeName: '' }], ['failed', 9, 0]],
  ['a pod that the Job deletes after a failure still counts', [ended(9, 2), deleted(ended(7, 1), 8)], ['failed', 7, 0]],
  [
    'a crash in an eviction does not',
    [deleted(ended(9, 2), 0), deleted(ended(143, 1, 'signal'), 0)],
    [undefined, undefined, 0],
  ],
  [
    'nor one that follows the eviction of its peer alone',
    [logged(9, 2), deleted(ended(143, 3, 'signal'), 1)],
    [undefined, undefined, 0],
  ],
  [
    'a peer that was deleted after the failure is no excuse',
    [ended(9, 2), deleted(ended(143, 9, 'signal'), 8)],
    ['failed', 9, 0],
  ],
  [
    'one that was evicted before it is, though the kubelet has moved the time of its deletion',
    [logged(9, 2), deleted(ended(143, 2.1, 'signal'), 6)],
    [undefined, undefined, 0],
  ],
  ['so is one that the kubelet evicted', [logged(9, 2), ended(143, 2.1, 'signal')], [undefined, undefined, 0]],
  ['unless it did so after the failure', [ended(9, 2), ended(143, 9, 'signal')], ['failed', 9, 0]],
  [
    'pods that a finalizer kept after their ends are judged by those',
    [deleted(ended(9, 2), 60), deleted(ended(143, 9, 'signal'), 8)],
    ['failed', 9, 0],
  ],
])('%s', ([_, ranks, expected, secondsLater = 3]) => {
  expect(judge(ranks, secondsLater)).toEqual(expected);
});

test('a rank that starts after its peer has finished is of the same attempt', () => {
  const all = podsOf([ended(0, 1), waiting('ContainerCreating')]);
  const evidence = { known, job: { metadata: {}, spec: {} }, pods: podsThatMatter(known, all), events: [], now: 0 };
  expect(verdictOfWaitingRanks(evidence, all)).toMatchObject({ state: 'starting', attempt: 1 });
});

function endedAs(type, ranks, spec = {}) {
  const status = { state: 'running', attempt: 1, instance: 'pod-0,pod-1', commandCode: 9 };
  const seen = { ...known, status, spec: { ...known.spec, ...spec } };
  const all = podsOf(ranks);
  const job = { metadata: {}, spec: {}, status: { conditions: [{ type, status: 'True' }] }, hidesOutcome: true };
  return verdictOfWaitingRanks({ known: seen, job, pods: podsThatMatter(seen, all), events: [], now: 0 }, all);
}

test.for([{}, { retries: 1 }])('the pods that are stopped as a job %j ends are no new attempt', (spec) => {
  const stopped = deleted(ended(143, 9, 'signal'), 8);
  expect(endedAs('Failed', [stopped, stopped], spec)).toMatchObject({
    state: 'failed',
    attempt: 1,
    instance: 'pod-0,pod-1',
  });
});

test('a retry that the end of rank 0 cuts short is named, and is no success', () => {
  expect(endedAs('Complete', [ended(0, 9)], { retries: 2 })).toMatchObject({
    state: 'lost',
    detail: expect.stringMatching(/^Rank 0 ended .* exit code 9/),
  });
});
