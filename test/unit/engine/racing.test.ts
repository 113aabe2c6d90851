import { expect, test } from 'vitest';
import { SortieError } from '../../../src/errors.ts';
import { cancel, list, submit, waitForWinner } from '../../../src/index.ts';
import { simulate } from '../../support/simulation/index.ts';

const HOUR_MS = 3_600_000;
const race = (options) => submit({ name: 'race', on: 'a,b', command: ['true'] }, options);
const cancelRace = (options) => cancel(['race'], options);
const statesOf = ({ entrants }) => Object.fromEntries(entrants.map(({ name, state }) => [name, state]));

function refuseCancels(cluster) {
  cluster.queuedMs = () => HOUR_MS;
  cluster.onCall = (call) => {
    if (call === 'cancel') throw new SortieError('cluster', 'No cancel.');
  };
  return () => Object.assign(cluster, { onCall() {} });
}

test('a race that is cancelled at any moment of its submission ends, and so does its client', async () => {
  const sent = new Set();
  for (let afterMs = 2; afterMs < 300; afterMs += 12)
    await simulate(afterMs, async (world) => {
      const clusters = [...world.clusters.values()];
      for (const cluster of clusters) cluster.queuedMs = () => HOUR_MS;
      const client = world.start(async (options) => waitForWinner((await race(options)).id, options));
      await world.pass(afterMs);
      await world.run(cancelRace);
      await world.pass(5000);
      expect([client.result?.exitCode, clusters.flatMap(({ busy }) => busy)]).toEqual([143, []]);
      sent.add(clusters.some(({ jobs }) => jobs.length));
    });
  expect(sent.size).toBe(2);
});

test('a cancel that does not reach the home fails, and says that the job can still run', () =>
  simulate(1, async (world) => {
    const mends = ['a', 'b'].map((name) => refuseCancels(world.clusters.get(name)));
    await world.run(race);
    await expect(world.run(cancelRace)).rejects.toThrow('can still run there');
    for (const mend of mends) mend();
    expect(await world.run(cancelRace)).toMatchObject([{ state: 'cancelled' }]);
  }));

test('later commands retry a withdrawal until it is confirmed', () =>
  simulate(1, async (world) => {
    const mend = refuseCancels(world.clusters.get('a'));
    await world.run(race);
    await world.pass(15_000);
    const [job] = await world.run(list);
    expect([job.state, statesOf(job)]).toEqual(['succeeded', { a: 'withdrawing' }]);
    world.keepers.get('one').process.exit();
    mend();
    await world.run(list);
    await world.pass(10_000);
    expect((await world.run(list)).map(statesOf)).toEqual([{ a: 'withdrawn' }]);
    expect([world.clusters.get('a').busy, world.keepers.get('one').process.isAlive]).toEqual([[], false]);
  }));

test('a keeper that fails once, as one of an older release does, fails no command', () =>
  simulate(1, async (world) => {
    const clusters = ['a', 'b'].map((name) => Object.assign(world.clusters.get(name), { queuedMs: () => 8000 }));
    const { id } = await world.run(race);
    world.keepers.get('one').process.exit();
    let faults = 0;
    clusters[0].onCall = (call) => call === 'look' && faults++ === 0 && null.bug;
    const commands = [world.start(list), world.start((options) => waitForWinner(id, options))];
    await world.pass(20_000);
    expect(world.log.join()).toContain('TypeError');
    expect(commands.map(({ error, result }) => error ?? [result].flat()[0].id)).toEqual([id, id]);
  }));
