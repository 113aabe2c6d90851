import { expect, test } from 'vitest';
import { SortieError } from '../../../src/errors.ts';
import { cancel, events, list, status, submit, waitForWinner } from '../../../src/index.ts';
import { simulate } from '../../support/simulation/index.ts';

const FULL = Object.assign(new Error('no space left on device'), { code: 'ENOSPC', syscall: 'write' });
const fail = (kind, message) => {
  throw new SortieError(kind, message);
};
const submitted = (world, request = {}) =>
  world.run((options) => submit({ on: 'a', command: ['true'], ...request }, options));
const stateOf = (world, { id }) => world.run((options) => status(id, options));

/** Lists five queued jobs, named a to e, on a cluster whose calls go through `onCall`. The last has been cancelled. */
async function listWith(world, onCall) {
  const cluster = world.clusters.get('a');
  cluster.queuedMs = () => 3_600_000;
  for (const name of 'abcde') await submitted(world, { name });
  cluster.isDown = true;
  await expect(world.run((options) => cancel(['e'], options))).rejects.toMatchObject({
    hint: expect.stringContaining('on record'),
  });
  let queries = 0;
  cluster.isDown = false;
  cluster.onCall = (call, runs) => {
    if (call === 'observe') queries++;
    onCall(
      call,
      runs.map(({ spec }) => spec.name),
    );
  };
  return { states: (await world.run(list)).map(({ state, staleBecause }) => staleBecause ?? state), queries };
}

test('a job that cannot be observed or cancelled makes no other stale', () =>
  simulate(1, async (world) => {
    const { states } = await listWith(world, (call, names) =>
      call === 'cancel' ? fail('cluster', 'no cancel') : names.includes('b') && fail('cluster', 'b is unreadable'),
    );
    expect(states).toEqual(['queued', 'b is unreadable', 'queued', 'queued', 'no cancel']);
  }));

test.for(Object.entries({ unreachable: 1, cluster: 3 }))(
  'a failure of the kind %s for all jobs does not cost a query for each',
  ([kind, queries]) =>
    simulate(1, async (world) => {
      expect(await listWith(world, () => fail(kind, 'down'))).toEqual({ states: Array(5).fill('down'), queries });
    }),
);

test('a held job whose cluster drops out as it is sent is sent later', () =>
  simulate(1, async (world) => {
    let sends = 0;
    const first = await submitted(world, { on: 'b' });
    world.clusters.get('a').onCall = (call) => call === 'submit' && ++sends < 3 && fail('unreachable', 'down');
    const held = await submitted(world, { after: [first.id] });
    await world.pass(30_000);
    expect([sends, await stateOf(world, held)]).toMatchObject([3, { state: 'succeeded', stale: false }]);
  }));

test("a fault of sortie's own in one job's work stops no other, and is told to whoever waits for that job", () =>
  simulate(1, async (world) => {
    const first = await submitted(world, { on: 'b' });
    const [bad, good] = [
      await submitted(world, { on: 'pods', after: [first.id] }),
      await submitted(world, { after: [first.id] }),
    ];
    world.clusters.get('pods').onCall = () => null.bug;
    await expect(world.run((options) => waitForWinner(bad.id, options))).rejects.toThrow(
      /The keeper failed on .*TypeError/,
    );
    await world.pass(20_000);
    expect(world.clusters.get('a').starts.map(({ id }) => id)).toEqual([good.id]);
  }));

test('held jobs cost one query for the job that they wait for, and fewer as time passes', () =>
  simulate(1, async (world) => {
    const cluster = world.clusters.get('b');
    cluster.queuedMs = () => 3_600_000;
    const first = await submitted(world, { on: 'b' });
    for (let count = 0; count < 5; count++) await submitted(world, { after: [first.id] });
    await world.pass(120_000);
    let queries = 0;
    cluster.onCall = () => queries++;
    await world.pass(100_000);
    expect(queries).toBe(10);
  }));

test.for([
  ['has started is adopted', 0, false, { state: expect.stringMatching(/running|succeeded/) }],
  ['is withdrawn never ran', 9000, false, { state: 'failed', reason: 'rejected' }],
  ['cannot be withdrawn stays open', 9000, true, { state: 'submitting', stale: true }],
] as const)('when this disk fills just after the scheduler has said yes, a job that %s', ([, queuedMs, isDown, job]) =>
  simulate(1, async (world) => {
    const cluster = world.clusters.get('a');
    cluster.queuedMs = () => queuedMs;
    cluster.onCall = (call, run) => {
      if (call !== 'submit') return;
      cluster.enqueue(run);
      cluster.isDown = isDown;
      throw FULL;
    };
    await submitted(world).catch((error) => expect(error.message).toContain(FULL.message));
    expect(await world.run(list)).toMatchObject([job]);
  }),
);

test('a job that is accepted but cannot be noted is named, and is found later', () =>
  simulate(1, async (world) => {
    const withFullLedger = ({ runtime, ...options }) => {
      const lockAt = (path) =>
        path.includes('/record-') ? { hold: () => Promise.reject(FULL) } : runtime.lockAt(path);
      return submit({ on: 'a', command: ['true'] }, { ...options, runtime: { ...runtime, lockAt } });
    };
    await expect(world.run(withFullLedger)).rejects.toMatchObject({
      kind: 'storage',
      message: expect.stringMatching(/^a has accepted .*, but this machine could not note that: no space/),
    });
    await world.pass(10_000);
    expect(await world.run(list)).toMatchObject([{ state: 'succeeded' }]);
  }));

test('the stream of events tells each step of each job once, and ends with the jobs that it was given', () =>
  simulate(2, async (world) => {
    const hear = (into, ids?) => async (options) => {
      for await (const { type, job } of events({ ...options, ids }))
        if (job && type !== 'changed') into.push(`${job.name} ${type}`);
    };
    const [all, chosen] = [[], []];
    const old = await submitted(world, { name: 'old' });
    const endless = world.start(hear(all));
    await world.pass(500);
    const race = await submitted(world, { name: 'race', on: 'a,b', command: ['false'] });
    await submitted(world, { name: 'held', on: 'b', after: [old.id] });
    await world.run(hear(chosen, [race.id]));
    await world.pass(30_000);
    const of = (name) => all.filter((line) => line.startsWith(name)).map((line) => line.split(' ')[1]);
    expect(chosen).toEqual(['race found', 'race started', 'race ended']);
    expect(of('old')).toEqual(['found', 'started', 'ended']);
    for (const name of ['race', 'held']) expect(of(name)).toEqual(['submitted', 'started', 'ended']);
    expect(endless.isAlive).toBe(true);
  }));

test('a held job stays held if its keeper is stopped while it uploads', () =>
  simulate(1, async (world) => {
    let sends = 0;
    const first = await submitted(world, { on: 'b' });
    world.clusters.get('a').onCall = (call) =>
      call === 'submit' && ++sends === 1 && fail('interrupted', 'Interrupted.');
    const held = await submitted(world, { after: [first.id] });
    await world.pass(30_000);
    expect([sends, await stateOf(world, held)]).toMatchObject([2, { state: 'succeeded' }]);
  }));
