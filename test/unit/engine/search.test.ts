import { expect, test } from 'vitest';
import { simulate } from '../../support/simulation/index.ts';
import { KINDS, play } from '../../support/simulation/scenario.ts';

/** `SORTIE_SEEDS=FIRST-LAST` searches further, or repeats one seed. */
const [FIRST, LAST = FIRST] = (process.env.SORTIE_SEEDS ?? '1-40').split('-').map(Number);
const SEEDS = Array.from({ length: LAST - FIRST + 1 }, (_, index) => FIRST + index);

test.for(KINDS)(
  'a %s job keeps every promise through outages, crashes and lost replies',
  { timeout: 5000 * SEEDS.length },
  async (kind) => {
    const happened = new Set();
    for (const seed of SEEDS)
      await simulate(seed, async (world) => {
        const { jobs, broken } = await play(world, kind);
        const story = [...world.log, ...world.bugs.map((bug) => bug.stack), ...jobs.map((job) => JSON.stringify(job))];
        expect(broken, `seed ${seed}\n${story.join('\n')}\n`).toEqual([]);
        for (const what of [...Object.keys(world.faults), jobs.at(-1)?.state]) happened.add(what);
      });
    const faults = [
      'outage',
      'reply lost',
      'request late',
      'command killed',
      ...(kind === 'plain' ? [] : ['keeper killed', 'lock lost']),
    ];
    if (SEEDS.length >= 40)
      expect([...happened]).toEqual(expect.arrayContaining([...faults, 'succeeded', 'failed', 'cancelled']));
  },
);

test.for(KINDS)('with no fault, a %s job runs', async (kind) => {
  for (const seed of [1, 2, 3])
    await simulate(seed, async (world) => {
      const { jobs, broken } = await play(world, kind, { isFaulty: false });
      expect(broken).toEqual([]);
      if (jobs[0].state === 'succeeded' || kind !== 'held') expect(jobs.at(-1).startedAt).not.toBeNull();
    });
});

test.for(['plain', 'raced'] as const)(
  'the search finds a %s job that runs twice where claims do not hold',
  async (kind) => {
    const found = new Set();
    for (let seed = 1; seed <= 100 && !found.has('a command ran twice'); seed++)
      await simulate(seed, async (world) => {
        for (const cluster of world.clusters.values()) cluster.claim = (_, owner) => owner;
        for (const promise of (await play(world, kind)).broken) found.add(promise);
      });
    expect([...found]).toContain('a command ran twice');
  },
);
