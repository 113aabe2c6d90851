import { expect, test } from 'vitest';
import { LegModel } from '../support/race-leg-model.ts';
import { RaceModel } from '../support/race-model.ts';

const SEEDS = process.env.SORTIE_TEST_ALL ? 100_000 : 3000;

/** What is wrong with one race, if anything. */
function faultIn({ ran, winners }) {
  if (ran.length > 1) return `${ran} all ran`;
  if (winners.length > 1) return `the clients disagree: ${winners}`;
  if (!winners.length) return 'it was never decided';
  return ran.length && ran[0] !== winners[0] ? `${ran} ran, and ${winners} won` : undefined;
}

test('R2: one entrant runs at most, and all clients name it, in any order and with any crash', {
  timeout: 900_000,
}, async () => {
  const met = { runs: 0, laterRounds: 0, homes: 0, homeless: 0 };
  for (let seed = 0; seed < SEEDS; seed++) {
    const model = new RaceModel(seed);
    const result = await model.run();
    expect(faultIn(result), `seed ${seed}`).toBeUndefined();
    met.runs += result.ran.length;
    met.laterRounds += Number(model.facts.has('named-2'));
    met.homes += Number(model.facts.get('home-1') === result.winners[0]);
    met.homeless += Number(model.facts.get('home-1') === 'nobody');
  }
  for (const [path, count] of Object.entries(met)) expect(count, path).toBeGreaterThan(SEEDS / 50);
});

test.each([
  ["a client that skips the home's claim", { skipsClaim: true }],
  ['a name that can be written twice', { overwrites: /^named/ }],
  ['a home that can be replaced', { overwrites: /^home/ }],
  ['no memory of the pod that was opened', { overwrites: /^instance/ }],
  ['a gate that can both open and expire', { gateIsNotAtomic: true }],
])('the search finds the double run that comes of %s', async (_, flaws) => {
  let seed = 0;
  while (seed < 5000 && (await new RaceModel(seed, flaws).run()).ran.length < 2) seed++;
  expect(seed).toBeLessThan(5000);
});

const LEG_SEEDS = process.env.SORTIE_TEST_ALL ? 20_000 : 300;

test('the attempts of a job that moves never overlap, lose no step and are all made, with any crash', {
  timeout: 900_000,
}, async () => {
  const met = { moves: 0, stays: 0, voidRounds: 0, returns: 0 };
  for (let seed = 0; seed < LEG_SEEDS; seed++) {
    const model = new LegModel(seed);
    expect(await model.run(), `seed ${seed}`).toEqual([]);
    const { attempts, facts, race } = model;
    const firstRounds = [...facts.keys()].flatMap((fact) => /^after-(\d+)/.exec(fact)?.[1] ?? []);
    const laneOf = (run) => race.entries.find(({ id }) => id === run.id).lane;
    const moves = attempts.slice(1).flatMap((run, index) => (run === attempts[index] ? [] : [[attempts[index], run]]));
    met.moves += Number(moves.length > 0);
    met.stays += Number(firstRounds.some((round) => facts.get(`named-${round}`) === facts.get(`home-${round}`)));
    met.voidRounds += Number(firstRounds.some((round) => facts.get(`outcome-${round}`) === 'void'));
    met.returns += Number(moves.some(([from, to]) => laneOf(from) === laneOf(to)));
  }
  for (const [path, count] of Object.entries(met)) expect(count, path).toBeGreaterThan(LEG_SEEDS / 100);
});

test.each([
  ['a runner that starts again without the claim', { runnerSkipsClaim: true }, /overlap|miscount/],
  ["a client that skips the holder's claim", { clientSkipsClaim: true }, /overlap|miscount/],
  ['a terminating pod that counts as over', { terminatingCounts: true }, /overlap|lost steps/],
  ['asking the scheduler before the disk', { asksSchedulerFirst: true }, /overlap|lost steps/],
  ['a decision that is taken for that of a later leg', { forgetsWhichLeg: true }, /left stands for/],
])('the search finds the fault that comes of %s', { timeout: 120_000 }, async (_, flaws, fault) => {
  let seed = 0;
  while (seed < 3000 && !fault.test(String(await new LegModel(seed, flaws).run()))) seed++;
  expect(seed).toBeLessThan(3000);
});
