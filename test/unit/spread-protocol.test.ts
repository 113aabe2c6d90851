import { expect, test, vi } from 'vitest';
import { apply } from '../../src/model/apply.ts';
import { SpreadModel } from '../support/spread-model.ts';

// The model has no state folder.
vi.mock('../../src/engine/kept-request.ts', () => ({ keepRequest: () => {} }));

const SEEDS = process.env.SORTIE_TEST_ALL ? 30_000 : 300;

/** Plays one sweep, and gives what is wrong with it, if anything. */
async function faultIn(model) {
  await model.run();
  const { starts, count, limit = count, mostAtOnce, sweep } = model;
  if (new Set(starts).size < starts.length) return 'a task ran twice';
  if (mostAtOnce > limit) return 'too many ran at once';
  if (sweep.status.state === 'succeeded') return starts.length < count ? 'it succeeded with a task unrun' : undefined;
  if (sweep.status.reason === 'rejected' && model.hasStray) return undefined;
  return starts.length < count ? 'a task never ran' : `it is ${sweep.status.state}`;
}

test('each task runs once and the limit holds, in any order and with any crash', { timeout: 3_600_000 }, async () => {
  const met = {};
  for (let seed = 0; seed < SEEDS; seed++) {
    const model = new SpreadModel(seed);
    expect(await faultIn(model), `seed ${seed}`).toBeUndefined();
    for (const what of [...model.met, model.sweep.status.state]) met[what] = (met[what] ?? 0) + 1;
  }
  for (const what of ['a client died', 'a request came late', 'tasks were taken back'])
    expect(met[what], what).toBeGreaterThan(SEEDS / 4);
  expect(met.succeeded).toBeGreaterThan(SEEDS * 0.8);
});

test.each([
  ['a move that needs no proof', { needsNoProof: true }, 'a task ran twice'],
  ['a cluster that gives a task back only the first time', { takeBackForgets: true }, 'a task never ran'],
  ['a withdrawal that does not stop a late request', { withdrawalLeavesNoMark: true }, 'a task ran twice'],
  ['trust in every refusal', { trustsEveryRefusal: true }, 'a task ran twice'],
  ['a proof that frees tasks twice', { freesTwice: true }, 'a task ran twice'],
  ['a shard that is freed while it is being sent', { hasNoLock: true }, 'a task ran twice'],
  ['a limit that each shard has to itself', { ignoresHeldSlots: true }, 'too many ran at once'],
])('the search finds the fault that comes of %s', { timeout: 300_000 }, async (_, flaws, fault) => {
  let seed = 0;
  while (seed < 3000 && (await faultIn(new SpreadModel(seed, flaws))) !== fault) seed++;
  expect(seed).toBeLessThan(3000);
});

test('slots that were counted before another shard was added are not given out', () => {
  const add = (sweep, tasks) =>
    apply(sweep, { type: 'shards-added', known: 0, shares: [{ lane: 0, tasks, slots: 1 }] }, '');
  const sweep = add(new SpreadModel(1).sweep, '0');
  expect(sweep.spread.shards).toHaveLength(1);
  expect(add(sweep, '1')).toEqual(sweep);
});
