import { describe, expect, test } from 'vitest';
import { submit } from '../../../src/index.ts';
import { simulate } from '../../support/simulation/index.ts';
import { usePools } from '../../support/simulation/pool.ts';
import { finished, sweepOf, upTo } from '../../support/simulation/sweeping.ts';

/** Runs a sweep to its end, and gives the simulated time that it took and the number of its shards. */
function timed(gpus, { count = 96, seconds = 5, spread = 0.1, maxParallel, meanwhile = (..._) => {} } = {}) {
  return simulate(1, async (world) => {
    const pools = usePools(world, gpus, () => seconds * 1000 * world.between(1 - spread, 1 + spread));
    meanwhile(world, pools);
    await world.run((options) => submit(sweepOf(count, Object.keys(gpus).join(), { maxParallel }), options));
    await world.pass(7_200_000, () => pools.started().length >= count && !pools.isBusy());
    expect(await finished(world, 'job')).toMatchObject({ state: 'succeeded' });
    expect(pools.started()).toEqual(upTo(count));
    expect(pools.mostAtOnce).toBeLessThanOrEqual(maxParallel ?? count);
    const ideal =
      (count * seconds * 1000) /
      Math.min(
        maxParallel ?? count,
        Object.values(gpus).reduce((a, b) => a + b),
      );
    return { ms: pools.lastEnd(), overIdeal: pools.lastEnd() / ideal, shards: pools.shards() };
  });
}

describe('in simulated time', () => {
  test('two equal clusters take at most 0.6 of the time of one, and with one of them full at most 1.15', async () => {
    const one = await timed({ a: 4 });
    const both = await timed({ a: 4, b: 4 });
    const oneFull = await timed({ a: 4, b: 0 });
    expect(both.ms / one.ms).toBeLessThan(0.55);
    expect(both.shards).toBe(2);
    expect(oneFull.ms / one.ms).toBeLessThan(1.05);
    expect(oneFull.shards).toBeLessThan(6);
  });

  test.each([
    ['unequal clusters', { a: 12, b: 3, c: 1 }, { count: 300, seconds: 8 }, 1.15, 12],
    ['tasks of very different lengths', { a: 8, b: 2 }, { count: 150, seconds: 10, spread: 0.9 }, 1.25, 9],
    ['tasks that are shorter than a query', { a: 6, b: 1 }, { count: 600, seconds: 0.8 }, 1.35, 9],
    ['long tasks', { a: 6, b: 2, c: 0 }, { count: 24, seconds: 200 }, 1.4, 9],
    ['a limit', { a: 20, b: 20 }, { count: 120, maxParallel: 6 }, 1.15, 4],
    ['a limit, and a full cluster', { a: 20, b: 0 }, { count: 180, maxParallel: 6 }, 1.15, 6],
    ['a limit, and a small cluster', { a: 20, b: 1 }, { count: 300, maxParallel: 10 }, 1.25, 10],
    ['a limit of one, and full clusters', { a: 0, b: 0, c: 1 }, { count: 40, maxParallel: 1 }, 1.3, 4],
    ['a limit that the clusters cannot reach', { a: 3, b: 0 }, { count: 120, maxParallel: 10 }, 1.15, 9],
  ])('with %s, a sweep ends near its best time after few moves', async (_, gpus, how, mostOverIdeal, mostShards) => {
    const { overIdeal, shards } = await timed(gpus, how);
    expect(overIdeal).toBeLessThan(mostOverIdeal);
    expect(shards).toBeLessThanOrEqual(mostShards);
  });

  test('points go to a cluster as it comes free, and leave one as it fills', async () => {
    const meanwhile = (world, { a, b }) =>
      world.after(100_000, () => {
        a.resize(0);
        b.resize(4);
      });
    const { overIdeal, shards } = await timed({ a: 4, b: 0 }, { count: 160, meanwhile });
    expect(overIdeal).toBeLessThan(1.1);
    expect(shards).toBeLessThan(9);
  });

  test('nothing moves while all clusters are full', async () => {
    const meanwhile = (world, { a, b }) => world.after(300_000, () => [a, b].map((pool) => pool.resize(4)));
    expect(await timed({ a: 0, b: 0 }, { count: 16, maxParallel: 4, meanwhile })).toMatchObject({ shards: 2 });
  });
});
