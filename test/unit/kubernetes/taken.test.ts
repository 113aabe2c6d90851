import { expect, test } from 'vitest';
import { QUEUE_LABEL } from '../../../src/backends/kubernetes/manifest.ts';
import { idAnnotations, idAt } from '../../../src/backends/kubernetes/sweeps/array-ids.ts';
import { areTakenBack } from '../../../src/backends/kubernetes/sweeps/taken.ts';
import { formatRanges } from '../../../src/text/ranges.ts';

const jobOf = (generation: number, suspend = false) => ({
  metadata: { generation, labels: { [QUEUE_LABEL]: 'q' } },
  spec: { suspend },
});
const podOf = (cause: string, annotations = {}) => ({
  metadata: { annotations },
  status: {
    containerStatuses: [{ name: 'job', state: { terminated: { message: `sortie 1 143 ${cause} 9 0 0 none\n` } } }],
  },
});
const SECOND = { 'batch.kubernetes.io/job-index-ignored-failure-count': '1' };

test.each([
  ['is its first', jobOf(2), [podOf('takenback')], true],
  ['follows one that ran', jobOf(2), [podOf('exit'), podOf('takenback')], false],
  ['follows one that was preempted', jobOf(2), [podOf('takenback', SECOND)], false],
  ['follows an eviction', jobOf(4), [podOf('takenback')], false],
  ['precedes an eviction', jobOf(3, true), [podOf('takenback')], false],
])(
  'without a workspace, a pod that left its task proves something only if none came before: it %s',
  (_, job, pods, proves) => {
    expect([areTakenBack(job, pods, false), areTakenBack(job, pods, true)]).toEqual([proves, true]);
  },
);

test('tens of thousands of scattered indices fit in an annotation', () => {
  const ids = Array.from({ length: 33_000 }, (_, position) => 3 * position + (Math.floor(position * Math.SQRT2) % 2));
  const annotations = idAnnotations({ sweep: { axes: [], only: formatRanges(ids) } });
  expect(JSON.stringify(annotations).length).toBeLessThan(20_000);
  expect([...ids.keys(), ids.length].map((position) => idAt({ annotations }, position))).toEqual([...ids, -1]);
});
