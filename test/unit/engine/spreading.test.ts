import { expect, test } from 'vitest';
import { mergedSweep } from '../../../src/engine/spread/describe.ts';
import { firstShares } from '../../../src/engine/spread/share-out.ts';
import { SortieError } from '../../../src/errors.ts';
import { cancel, events, list, status, submit } from '../../../src/index.ts';
import { Ledger } from '../../../src/ledger/ledger.ts';
import { simulate } from '../../support/simulation/index.ts';
import { usePools } from '../../support/simulation/pool.ts';
import { finished, keepersOf, storedSweep, sweepOf, upTo } from '../../support/simulation/sweeping.ts';

function submitted(world, request, surroundings?, more = {}) {
  const notes = [];
  const onNote = (note) => notes.push(note);
  return world
    .run((options) => submit(request, { ...options, onNote, ...more }), surroundings)
    .then((job) => ({ job, notes }));
}

const statusOf = (world, id = 'job', surroundings?) => world.run((options) => status(id, options), surroundings);
const switchOff = (world) => keepersOf(world).map((keeper) => keeper.exit());

test.each([
  ['no limit', ['slurm', 'slurm'], undefined, ['0-49', '50-99'], [undefined, undefined]],
  ['a limit', ['slurm', 'slurm', 'slurm'], 5, ['0-39', '40-79', '80-99'], [2, 2, 1]],
  ['a limit below their number', ['slurm', 'slurm', 'slurm'], 2, ['0-49', '50-99'], [1, 1]],
  ["Kubernetes' own limit", ['slurm', 'kubernetes'], undefined, ['0-49', '50-99'], [undefined, 32]],
  ["a limit above Kubernetes' own", ['slurm', 'kubernetes'], 80, ['0-49', '50-99'], [40, 40]],
])('the first shares of clusters with %s', (_, types, maxParallel, tasks, slots) => {
  const lanes = types.map((type) => ({ cluster: { type }, spec: { sweep: { maxParallel } } }));
  expect(firstShares(lanes, upTo(100))).toEqual(tasks.map((each, lane) => ({ lane, tasks: each, slots: slots[lane] })));
});

test.each([
  ['ls', list],
  ['status', (options) => status('job', options)],
])('with this machine off all points run within the limit, and %s then records the end', (_, command) =>
  simulate(1, async (world) => {
    const pools = usePools(world, { a: 9, b: 9, c: 9 }, () => 1000);
    await submitted(world, sweepOf(20, 'a,b,c', { maxParallel: 2 }));
    switchOff(world);
    await world.pass(60_000);
    expect([pools.started(), pools.mostAtOnce]).toEqual([upTo(20), 2]);
    world.brief = () => {};
    await world.run(command);
    expect(storedSweep(world)).toMatchObject({ status: { state: 'succeeded' }, spread: { isSettled: true } });
    expect(storedSweep(world).fingerprint).toBeUndefined();
  }),
);

test('clusters that refuse or are out of reach are reported, and one that comes back gets points', () =>
  simulate(1, async (world) => {
    const { a, b, c, started } = usePools(world, { a: 2, b: 2, c: 2 }, () => 4000);
    Object.assign(b, { refusal: 'No such account.' });
    Object.assign(c, { isDown: true, timeoutMs: 8000 });
    const { job, notes } = await submitted(world, sweepOf(30, 'a,b,c'));
    expect(notes).toEqual([
      `${job.id}: submitted 30 tasks to a.`,
      'b is left out: No such account.',
      'c is left out: Cannot reach c.',
      expect.stringContaining('only while this machine is on'),
    ]);
    expect(a.starts[0].at).toBeLessThan(c.timeoutMs);
    expect((await statusOf(world)).detail).toMatch(/b is left out.*c is left out.*only while this machine is on/);
    c.isDown = false;
    expect(await finished(world, 'job')).toMatchObject({ state: 'succeeded' });
    expect(started()).toEqual(upTo(30));
    expect(c.starts.length).toBeGreaterThan(5);
  }));

test('a sweep that no cluster takes fails with each reason, and does not use up its key', () =>
  simulate(1, async (world) => {
    const { a, b } = usePools(world, { a: 2, b: 2 });
    a.refusal = 'No such account.';
    b.isDown = true;
    const request = sweepOf(4, 'a,b', { key: 'k' });
    await expect(submitted(world, request)).rejects.toMatchObject({
      kind: 'rejected',
      message: expect.stringMatching(/a is left out: No such account.\n.*b is left out: Cannot reach b/),
    });
    expect(await statusOf(world)).toMatchObject({ state: 'failed', reason: 'rejected', removed: true });
    b.isDown = false;
    expect((await submitted(world, request)).job.state).toBe('queued');
  }));

test('a cluster that asks for a login gets its share from the start', () =>
  simulate(1, async (world) => {
    const { b } = usePools(world, { a: 2, b: 2 });
    let isLoggedIn = false;
    b.onCall = function () {
      isLoggedIn ||= this.process.role === 'command';
      if (!isLoggedIn) throw new SortieError('login', 'No login.');
    };
    const { notes } = await submitted(world, sweepOf(8, 'a,b'), {}, { interactive: true });
    expect(notes[0]).toContain('4 tasks to a, 4 tasks to b');
  }));

test('a cluster that is cut off keeps its points and shows as stale, while the others go on moving theirs', () =>
  simulate(1, async (world) => {
    const { a, b, started } = usePools(world, { a: 4, b: 0, c: 0 }, () => 3000);
    await submitted(world, sweepOf(30, 'a,b,c'));
    Object.assign(b, { isDown: true, timeoutMs: 30_000 });
    await world.pass(60_000);
    expect(started()).toEqual([...upTo(10), ...upTo(30).slice(20)]);
    expect(await statusOf(world)).toMatchObject({ state: 'running', stale: true, staleBecause: 'Cannot reach b.' });
    b.isDown = false;
    expect(await finished(world, 'job')).toMatchObject({ state: 'succeeded', stale: false });
    expect(a.starts).toHaveLength(30);
  }));

test('a cluster is asked once in each interval, however many shards it has', () =>
  simulate(1, async (world) => {
    const { a, shards } = usePools(world, { a: 4, b: 0 }, () => 3000);
    const asked = [];
    a.onCall = (name) => name === 'observe' && asked.push(world.now);
    await submitted(world, sweepOf(60, 'a,b'));
    await finished(world, 'job');
    expect(shards()).toBeGreaterThan(3);
    expect(Math.min(...asked.slice(1).map((at, index) => at - asked[index]))).toBeGreaterThan(1900);
  }));

test('each cluster is asked once to keep the image, before its first shard', () =>
  simulate(1, async (world) => {
    const { a } = usePools(world, { a: 2, b: 0 }, () => 1000);
    const calls = [];
    a.onCall = (name, run) => /hold|submit/.test(name) && calls.push(`${name} ${run.id}`);
    const { job } = await submitted(world, sweepOf(4, 'a,b', { image: 'python:3' }));
    await finished(world, 'job');
    expect(calls).toEqual([`hold ${job.id}`, `submit ${job.id}-shard1`, `submit ${job.id}-shard3`]);
  }));

/** Kills the keeper as its first request to take tasks back arrives. */
async function dieInMove(world, request, surroundings?) {
  const pools = usePools(world, { a: 2, b: 0 }, () => 1000);
  pools.b.onCall = (name) => name === 'takeBack' && switchOff(world);
  await submitted(world, request, surroundings);
  await world.pass(60_000, () => !keepersOf(world).length);
  await world.pass(5000);
  pools.b.onCall = () => {};
  expect(pools.started()).toEqual([0, 1]);
  return pools;
}

test('tasks that a dead keeper took back are sent on, but for one that is cancelled meanwhile', () =>
  simulate(1, async (world) => {
    const pools = await dieInMove(world, sweepOf(4, 'a,b'));
    const brief = world.brief;
    world.brief = () => {};
    expect(await statusOf(world)).toMatchObject({ state: 'running', exitCode: null });
    expect(await statusOf(world, 'job.3')).toMatchObject({ state: 'queued' });
    expect(await world.run((options) => cancel(['job.3'], options))).toMatchObject([{ state: 'cancelled' }]);
    world.brief = brief;
    const seen = await world.run(async (options) => {
      const types = [];
      for await (const { type } of events({ ...options, ids: ['job'] })) types.push(type);
      return types;
    });
    expect(seen).toContain('ended');
    expect(pools.started()).toEqual([0, 1, 2]);
    expect(await statusOf(world)).toMatchObject({ exitCode: 143 });
  }));

test('a keeper that lacks the secrets sends nothing, and says what it needs', () =>
  simulate(1, async (world) => {
    const original = { env: { TOKEN: 'secret' } };
    const pools = await dieInMove(world, sweepOf(4, 'a,b', { secret: ['TOKEN'] }), original);
    await statusOf(world);
    await world.pass(20_000);
    expect(keepersOf(world)).toEqual([]);
    expect((await statusOf(world)).detail).toMatch(/has TOKEN as at its submission.*must be on to send 2 tasks/);
    await world.pass(5000);
    await statusOf(world, 'job', original);
    expect(await finished(world, 'job')).toMatchObject({ state: 'succeeded' });
    expect(pools.started()).toEqual(upTo(4));
  }));

test('a sweep after a job that fails never runs', () =>
  simulate(1, async (world) => {
    const pools = usePools(world, { a: 2, b: 2 }, () => 3000);
    pools.b.fails = () => true;
    const { job } = await submitted(world, sweepOf(2, 'a,b', { name: 'first' }));
    await submitted(world, sweepOf(4, 'a,b', { after: [job.id] }));
    expect(await finished(world, 'job')).toMatchObject({ state: 'failed', reason: 'dependency' });
    expect(pools.started()).toEqual([0, 1]);
  }));

test('100,000 points are shared out, moved and listed, in a record of a few kilobytes', { timeout: 300_000 }, () =>
  simulate(1, async (world) => {
    const { a } = usePools(world, { a: 60_000, b: 0 }, () => 3_600_000);
    a.onStart = () => {};
    world.after = (
      (after) => (milliseconds, fire) =>
        milliseconds < 3_600_000 ? after(milliseconds, fire) : () => {}
    )(world.after.bind(world));
    const sweep = ['x=1..100', 'y=1..100', 'z=1..10'];
    await submitted(world, { ...sweepOf(1, 'a,b'), sweep, command: ['true', '{{x}}{{y}}{{z}}'] });
    await world.pass(20_000, () => a.starts.length === 60_000);
    switchOff(world);
    world.brief = () => {};
    const { tasks } = await statusOf(world);
    expect(tasks.filter(({ state, cluster }) => state === 'running' && cluster === 'a')).toHaveLength(60_000);
    expect(JSON.stringify(storedSweep(world)).length).toBeLessThan(20_000);
  }),
);

test("a full cluster's last task goes to an idle one that was full earlier", () =>
  simulate(1, async (world) => {
    const { a, b, started } = usePools(world, { a: 0, b: 1 }, () => 20_000);
    await submitted(world, sweepOf(6, 'a,b'));
    await world.pass(60_000, () => b.sweeps.size === 2);
    switchOff(world);
    a.resize(1);
    await world.pass(90_000, () => b.starts.length === 4);
    b.resize(0);
    await world.pass(60_000);
    expect([a.busy.length, b.busy.length]).toEqual([0, 1]);
    await statusOf(world);
    expect(await finished(world, 'job', 90_000)).toMatchObject({ state: 'succeeded' });
    expect(started()).toEqual(upTo(6));
  }));

test('a task that was cancelled while its shard was being sent does not keep the sweep from being downloaded', () =>
  simulate(1, async (world) => {
    const { b, started } = usePools(world, { a: 2, b: 2 }, () => 1000);
    const backendFor = b.backendFor.bind(b);
    const connect = () => new Promise((resolve) => world.after(3000, resolve));
    b.backendFor = (...call) => ({ ...backendFor(...call), connection: { connect } });
    world.start((options) => submit(sweepOf(4, 'a,b'), options));
    await world.pass(1000);
    await world.run((options) => cancel(['job.3'], options));
    await finished(world, 'job');
    expect([started(), storedSweep(world).spread.shards[1].tasks]).toEqual([[0, 1, 2], '2-3']);
    const ledger = new Ledger(`${world.folder}/state`, () => {});
    const downloaded = {
      related(known, ref) {
        const record = ledger.related(known, ref);
        return record.shard ? { ...record, collectedTasks: record.spec.sweep.only } : record;
      },
    };
    expect(mergedSweep(downloaded, storedSweep(world))).toMatchObject({ collected: true });
  }));
