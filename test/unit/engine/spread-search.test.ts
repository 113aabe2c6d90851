import { expect, test } from 'vitest';
import { simulate } from '../../support/simulation/index.ts';
import { playSweep } from '../../support/simulation/sweeping.ts';

const SEEDS = process.env.SORTIE_TEST_ALL ? 1000 : 15;

test('each point of a sweep on several clusters runs once, within its limit, whatever is killed, cut or lost', {
  timeout: 3_600_000,
}, async () => {
  const faults = new Set();
  let moves = 0;
  for (let seed = 1; seed <= SEEDS; seed++)
    await simulate(seed, async (world) => {
      const result = await playSweep(world);
      expect(
        result.broken,
        `seed ${seed}\n${world.bugs.map(({ stack }) => stack)}\n${world.log.slice(-40).join('\n')}`,
      ).toEqual([]);
      moves += result.moves;
      for (const fault of Object.keys(world.faults)) faults.add(fault);
    });
  expect(moves).toBeGreaterThan(SEEDS / 2);
  expect([...faults]).toEqual(
    expect.arrayContaining(['keeper killed', 'reply lost', 'lock lost', 'outage', 'refusal']),
  );
});
