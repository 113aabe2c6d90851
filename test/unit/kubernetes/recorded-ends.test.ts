import { expect, test } from 'vitest';
import { endOfRanks } from '../../../src/backends/kubernetes/ranks/recorded-ends.ts';

const at = (seconds) => new Date(Date.UTC(2026, 0, 1) + seconds * 1000).toISOString();
const failed = (seconds, reason = 'exit') => ({
  state: 'failed',
  reason,
  attempt: 1,
  startedAt: at(5),
  endedAt: at(seconds),
});
const toldToGo = (seconds) => ({ state: 'lost', attempt: 1, endedAt: at(seconds) });

test.for([
  ['a crash just after its peer was told to go is none of its own', [failed(10), toldToGo(9.9)], 'preempted'],
  ['nor is one just before that peer had wound up', [failed(10), toldToGo(11)], 'preempted'],
  ['a failure for which the Job deleted the peer is', [failed(10), toldToGo(16)], 'exit'],
  ['so is one whose peer left no record', [failed(10), { state: 'lost', attempt: 1 }], 'exit'],
  ['and one whose peer has only the record of an earlier attempt', [failed(10), toldToGo(1)], 'exit'],
  ['a pod that fails in setting up has its peer deleted at once', [failed(10, 'setup'), toldToGo(11)], 'setup'],
])('%s', ([_, ends, reason]) => {
  const hearsay = { state: 'failed', reason: 'preempted', attempt: 1 };
  expect(endOfRanks({ spec: {} }, hearsay, ends)).toMatchObject({ state: 'failed', reason });
});
