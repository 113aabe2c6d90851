import { expect, test } from 'vitest';
import { next } from '../../../src/engine/reconcile/next.ts';
import { SortieError } from '../../../src/errors.ts';
import { keeper, list, submit, waitForWinner } from '../../../src/index.ts';
import { simulate } from '../../support/simulation/index.ts';

const HOUR_MS = 3_600_000;
const submitted = (world, request, env = {}) =>
  world.run((options) => submit({ on: 'a', command: ['true'], ...request }, options), { env });
const killKeeper = (world) => world.keepers.get('one').process.exit();
const startsOn = (world, name) => world.clusters.get(name).starts.map(({ id }) => id);

/** As after a long sleep of the first machine: a keeper on another takes its jobs too. */
function shareJobs(world) {
  for (const path of world.locks.keys()) if (path.includes('/keeper-')) world.locks.delete(path);
  return world.run(list, { machine: 'two' });
}

test('a job that came with no login for a cluster does not keep the others from asking it', () =>
  simulate(1, async (world) => {
    world.clusters.get('b').loginVariable = 'AGENT';
    world.clusters.get('b').queuedMs = () => 10_000;
    const first = await submitted(world, { on: 'b' }, { AGENT: 'yes' });
    await submitted(world, { after: [first.id] });
    const held = await submitted(world, { after: [first.id] }, { AGENT: 'yes' });
    await world.pass(60_000);
    expect(startsOn(world, 'a')).toContain(held.id);
  }));

test('one keeper sends each job with its own secrets and environment', () =>
  simulate(1, async (world) => {
    const sent = {};
    world.clusters.get('a').onCall = function (call, run, secrets) {
      if (call === 'submit') sent[run.spec.name] = [secrets, this.env.PLAIN];
    };
    const first = await submitted(world, { on: 'b' });
    for (const [name, request] of Object.entries({
      x: { after: [first.id] },
      y: { after: [first.id] },
      z: { on: 'a,b' },
    }))
      await submitted(world, { name, secret: ['TOKEN'], ...request }, { TOKEN: name, PLAIN: name });
    await world.pass(20_000);
    expect(sent).toEqual({ x: [{ TOKEN: 'x' }, 'x'], y: [{ TOKEN: 'y' }, 'y'], z: [{ TOKEN: 'z' }, 'z'] });
  }));

test.for([
  [undefined, [{ type: 'fetch' }]],
  ['attached', []],
  ['send', []],
])('the keeper downloads a job unless a command has it (lock: %s)', ([locked, actions]) => {
  const job = { kind: 'single', id: 'job', fetchesInBackground: true, status: { state: 'running' } };
  const view = { holder: (kind) => (kind === locked ? 'held' : undefined), isBusy: () => false };
  expect(next(job as never, view as never, 0)).toEqual(actions);
});

test('a held job that one keeper died in sending is not sent again by another that has it too', () =>
  simulate(1, async (world) => {
    const cluster = world.clusters.get('a');
    world.clusters.get('b').queuedMs = () => 3000;
    const first = await submitted(world, { on: 'b' });
    await submitted(world, { after: [first.id] });
    await shareJobs(world);
    let sends = 0;
    cluster.onCall = function (call) {
      if (call === 'submit' && ++sends === 1) this.process.exit();
    };
    // Both find that its turn has come before either can connect.
    Object.assign(cluster, { isDown: true, timeoutMs: 20_000 });
    await world.pass(15_000);
    cluster.isDown = false;
    await world.pass(30_000);
    expect(sends).toBe(1);
  }));

test('two keepers that have the same race do not keep rewriting its record', () =>
  simulate(1, async (world) => {
    for (const cluster of world.clusters.values()) cluster.queuedMs = () => HOUR_MS;
    await submitted(world, { on: 'a,b' });
    await world.pass(3000);
    await shareJobs(world);
    await world.pass(3000);
    let writes = 0;
    world.watchers.add(() => writes++);
    await world.pass(2000);
    expect([writes, ...[...world.keepers.values()].map(({ process }) => process.isAlive)]).toEqual([0, true, true]);
  }));

test('a job that lacks its secret stays held, and waiting for it starts a keeper only now and then', () =>
  simulate(1, async (world) => {
    const first = await submitted(world, { on: 'b' });
    const held = await submitted(world, { after: [first.id], secret: ['TOKEN'] }, { TOKEN: 'right' });
    killKeeper(world);
    world.start((options) => waitForWinner(held.id, options), { env: { TOKEN: 'wrong' } });
    await world.pass(20_000);
    world.log.length = 0;
    await world.pass(60_000);
    expect(world.log.filter((line) => line.includes('Taken')).length).toBeLessThanOrEqual(15);
    expect((await world.run(list)).at(-1)).toMatchObject({ state: 'queued', waitReason: 'client' });
    await world.pass(100);
    await world.run(list, { env: { TOKEN: 'right' } });
    await world.pass(10_000);
    expect(startsOn(world, 'a')).toEqual([held.id]);
  }));

test('a service that is stopped as it uploads a held job returns only once that is held again', () =>
  simulate(1, async (world) => {
    const first = await submitted(world, { on: 'b' });
    const held = await submitted(world, { after: [first.id] });
    killKeeper(world);
    const stop = new AbortController();
    world.clusters.get('a').onCall = (call) => {
      if (call !== 'submit' || stop.signal.aborted) return;
      stop.abort();
      throw new SortieError('interrupted', 'Interrupted.');
    };
    await world.run((options) => keeper({ ...options, signal: stop.signal }));
    await world.run(list);
    await world.pass(10_000);
    expect(startsOn(world, 'a')).toEqual([held.id]);
  }));
