import { expect, test } from 'vitest';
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
