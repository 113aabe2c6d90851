import { expect, test } from 'vitest';
import { events, list, submit } from '../../../src/index.ts';
import { simulate } from '../../support/simulation/index.ts';

const submitted = (world, request) =>
  world.run((options) => submit({ on: 'a', command: ['true'], ...request }, options));

/** Starts a listener, which takes `busyMs` over each look. `of` gives what it has heard of a job. */
function listen(world, { ids = undefined, busyMs = 0 } = {}) {
  const heard = [];
  const process = world.start(async (options) => {
    for await (const { type, job } of events({ ...options, ids }))
      if (!job) await options.runtime.clock.sleep(busyMs);
      else if (type !== 'changed') heard.push({ type, name: job.name });
  });
  return { process, of: (name) => heard.filter((each) => each.name === name).map(({ type }) => type) };
}

test('the stream tells each step of each job once, and ends with the jobs that it was given', () =>
  simulate(2, async (world) => {
    const old = await submitted(world, { name: 'old' });
    const all = listen(world);
    await world.pass(500);
    const race = await submitted(world, { name: 'race', on: 'a,b', command: ['false'] });
    await submitted(world, { name: 'held', on: 'b', after: [old.id] });
    const chosen = listen(world, { ids: [race.id, 'race'] });
    await world.pass(30_000);
    for (const types of [chosen.of('race'), all.of('old')]) expect(types).toEqual(['found', 'started', 'ended']);
    for (const name of ['race', 'held']) expect(all.of(name)).toEqual(['submitted', 'started', 'ended']);
    expect([all.process.isAlive, chosen.process.isAlive, chosen.of('old')]).toEqual([true, false, []]);
  }));

test('it misses none of many jobs that come and go while its listener is busy', () =>
  simulate(1, async (world) => {
    const { of } = listen(world, { busyMs: 60_000 });
    await world.pass(500);
    const names = Array.from({ length: 33 }, (_, index) => `job${index}`);
    for (const name of names) await submitted(world, { name });
    await world.pass(10_000);
    await world.run(list);
    await world.pass(180_000);
    expect(names.map(of)).toEqual(names.map(() => ['submitted', 'started', 'ended']));
  }));

test('a cluster that hangs does not hold up the news from another', () =>
  simulate(1, async (world) => {
    const cluster = Object.assign(world.clusters.get('b'), { queuedMs: () => 3_600_000, timeoutMs: 60_000 });
    await submitted(world, { on: 'b' });
    const { of } = listen(world);
    await world.pass(500);
    cluster.isDown = true;
    await submitted(world, { name: 'other' });
    await world.pass(15_000);
    expect(of('other')).toEqual(['submitted', 'started', 'ended']);
  }));
