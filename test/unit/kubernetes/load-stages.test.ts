import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { StageReader } from '../../../src/backends/kubernetes/load/stages.ts';

const START = Date.parse('2026-01-01T00:00:00Z');
const time = (seconds) => new Date(START + seconds * 1000).toISOString().replace('.000', '');
beforeEach(() => vi.useFakeTimers({ now: START }));
afterEach(() => vi.useRealTimers());

function readerOf(workload, podCount?) {
  const seen = {};
  const onSighting = ({ stage, at, clock, hasFailed }) => {
    seen[stage] ??= [(at - START) / 1000, clock, ...(hasFailed ? ['failed'] : [])];
  };
  return { seen, reader: new StageReader({ id: 'load-a', count: 1, workload }, { onSighting }, podCount) };
}

const pod = (uid, created, status = {}) => ({
  metadata: { name: `load-a-0-${uid}`, uid, creationTimestamp: time(created) },
  status,
});

test("a change that was held up on its way gets the cluster's time", () => {
  const { reader, seen } = readerOf({ kind: 'sleeper' }, 1);
  vi.setSystemTime(START + 300);
  reader.workload({ metadata: { name: 'load-a-0', creationTimestamp: time(0) } }, 'ADDED');
  vi.setSystemTime(START + 12_000);
  reader.pod(pod('x', 1), 'ADDED');
  expect(seen).toMatchObject({ created: [0.3, 'client'], firstPodCreated: [1, 'cluster'] });
});

test('a stage of several listed pods has the latest of their times', () => {
  const { reader, seen } = readerOf({ kind: 'sleeper' }, 2);
  reader.pod(pod('x', 9), 'LISTED');
  reader.pod(pod('y', 2), 'LISTED');
  expect(seen.lastPodCreated).toEqual([9, 'cluster']);
});

test.for([
  ['batch/v1', undefined],
  ['v1', [0, 'client', 'failed']],
])('a failed pod of a manifest in %s gives the end %j', ([apiVersion, finished]) => {
  const { reader, seen } = readerOf({ kind: 'manifest', object: { apiVersion } });
  reader.pod(pod('x', 0, { phase: 'Failed' }), 'MODIFIED');
  expect(seen.finished).toEqual(finished);
});
