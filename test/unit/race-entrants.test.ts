import { expect, test } from 'vitest';
import { describeEntrants } from '../../src/engine/race/describe.ts';

test.for([
  ['a refusal is shown as one', { status: { state: 'failed', reason: 'rejected' } }, 'refused'],
  ['unless a withdrawal brought it about', { status: { state: 'cancelled' }, cancelRequested: true }, 'withdrawn'],
])('%s', ([_, loser, state]) => {
  const entries = [
    { id: 'job-e1', lane: 0 },
    { id: 'job-e2', lane: 1, refusal: { kind: 'rejected', message: 'No.' } },
  ];
  const race = { entries, lanes: [{ name: 'alpha' }, { name: 'beta' }], excluded: [], winner: 'job-e1' };
  const ledger = { related: (_, { id }) => (id === 'job-e2' ? loser : undefined) };
  expect(describeEntrants(ledger, { race, status: { state: 'running' } })).toMatchObject([{ name: 'beta', state }]);
});
