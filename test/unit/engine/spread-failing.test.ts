import { describe, expect, test } from 'vitest';
import { whyOut } from '../../../src/engine/spread/lanes.ts';
import { status, submit } from '../../../src/index.ts';
import { simulate } from '../../support/simulation/index.ts';
import { usePools } from '../../support/simulation/pool.ts';
import { finished, sweepOf, upTo } from '../../support/simulation/sweeping.ts';

const failedOf = ({ tasks }) => tasks.filter(({ state }) => state === 'failed');
const start = (world, count, rest = {}) => world.run((options) => submit(sweepOf(count, 'a,b', rest), options));
const detailOf = async (world) => (await world.run((options) => status('job', options))).detail;

describe('a cluster that fails tasks before their command', () => {
  test.each([undefined, 4])('gets no more, and gives up those that wait, with a limit of %s', (maxParallel) =>
    simulate(1, async (world) => {
      const { b, started, ...pools } = usePools(world, { a: 4, b: 2 }, () => 3000);
      b.failsSetup = () => true;
      await start(world, 50, { maxParallel });
      await world.pass(10_000);
      expect(await detailOf(world)).toContain('b gets no more tasks, as its latest failed before their command.');
      const job = await finished(world, 'job');
      expect(job).toMatchObject({ state: 'failed', exitCode: 125 });
      expect([started(), b.sweeps.size]).toEqual([upTo(50), 1]);
      expect(failedOf(job).length).toBeLessThan(20);
      expect(pools.shards()).toBeLessThan(8);
    }),
  );

  test('gets no more if it breaks midway', () =>
    simulate(1, async (world) => {
      const { b } = usePools(world, { a: 2, b: 4 }, () => 4000);
      world.after(6000, () => Object.assign(b, { failsSetup: () => true }));
      await start(world, 50);
      expect(await finished(world, 'job')).toMatchObject({ state: 'failed', reason: 'setup' });
      expect([b.tasks[0].status.state, b.sweeps.size]).toEqual(['succeeded', 1]);
    }));

  test('goes on getting tasks after one such failure among successes', () =>
    simulate(1, async (world) => {
      const { b } = usePools(world, { a: 1, b: 4 }, () => 4000);
      b.failsSetup = () => b.starts.length === 20;
      await start(world, 40);
      expect(failedOf(await finished(world, 'job'))).toHaveLength(1);
      expect(b.starts.length).toBeGreaterThan(25);
    }));

  test('lets the sweep end if all others do the same', () =>
    simulate(1, async (world) => {
      const { a, b, started } = usePools(world, { a: 4, b: 1 });
      for (const pool of [a, b]) pool.failsSetup = () => true;
      await start(world, 60);
      expect(failedOf(await finished(world, 'job'))).toHaveLength(60);
      expect(started()).toEqual(upTo(60));
    }));
});

test('a cluster whose pods cannot start says why, and its tasks move before another runs dry', () =>
  simulate(1, async (world) => {
    const { a, b } = usePools(world, { a: 4, b: 2 }, () => 20_000);
    b.isStuck = true;
    await start(world, 10);
    await world.pass(2000);
    expect(await detailOf(world)).toContain('b gets no more tasks while it cannot start one. Its image cannot be');
    await world.pass(16_000);
    expect([a.busy.length, b.busy.length]).toEqual([10, 0]);
    expect(await finished(world, 'job')).toMatchObject({ state: 'succeeded' });
  }));

test("a cluster's own words end in a full stop before the hint", () => {
  const refusal = { kind: 'unreachable', message: 'Cannot reach b: Connection closed', hint: 'Check ssh.' };
  expect(whyOut({ name: 'b', refusal })).toBe('b is left out: Cannot reach b: Connection closed. Check ssh.');
});
