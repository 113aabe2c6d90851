import { expect, test } from 'vitest';
import { cancelJobs } from '../../../src/backends/kubernetes/cancel.ts';
import { SortieError } from '../../../src/errors.ts';
import { submission } from './job.ts';

const startedAt = '2026-01-01T00:00:00Z';
const pod = {
  metadata: { uid: 'pod', creationTimestamp: startedAt },
  spec: { nodeName: 'node' },
  status: { phase: 'Running', containerStatuses: [{ name: 'job', state: { running: { startedAt } } }] },
};
const HOLDING = { attempt: 1, code: 0, cause: 'cancel', endedAt: startedAt, outputs: 'held' };

/** Cancels a running job with no workspace, on a stand-in for its cluster, and gives what was done to it. */
async function cancel({ exits = [], failedExecs = 0 }) {
  const done = [];
  const record = { ...submission('', {}), status: { state: 'running', attempt: 1, startedAt }, cancelRequested: true };
  const shell = {
    async *stream() {
      if (done.push('exec') <= failedExecs) throw new SortieError('unreachable', 'The connection was reset.');
      yield* [];
    },
  };
  const parts = {
    cluster: record.cluster,
    access: { podsOf: async () => [pod], shellIn: () => shell },
    launcher: { delete: async () => done.push('delete') },
    store: { keepsFiles: false, loggedExit: () => exits.shift(), settle: async () => {} },
  };
  await cancelJobs(parts, [record]);
  return done;
}

test.for([
  ['has just ended, and holds its outputs', { exits: [HOLDING] }, []],
  ['ends while the cancel looks at it', { exits: [undefined, HOLDING] }, ['exec']],
  ['is out of reach for a moment', { failedExecs: 1 }, ['exec', 'exec']],
  ['has ended by an exec whose answer was lost', { exits: [undefined, HOLDING], failedExecs: 1 }, ['exec']],
])('a cancel does not delete a pod that %s', async ([_, cluster, expected]) => {
  expect(await cancel(cluster)).toEqual(expected);
});

test('a cancel deletes a pod that it cannot enter', async () => {
  expect(await cancel({ failedExecs: 3 })).toEqual(['exec', 'exec', 'exec', 'delete']);
});
