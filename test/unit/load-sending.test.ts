import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Unconfirmed } from '../../src/backends/backend.ts';
import { Throttled } from '../../src/backends/load/driver.ts';
import { SortieError } from '../../src/errors.ts';
import { arrive } from '../../src/load/arrivals.ts';
import { Sender } from '../../src/load/sender.ts';

vi.mock('node:timers/promises', () => ({
  setTimeout: (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds)),
}));
beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

const never = new AbortController().signal;
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function settled(work) {
  await vi.runAllTimersAsync();
  return work;
}

/** Gives `[due, sent]` of five workloads, whose submissions take a second each. */
async function timesOf(arrivals, mostAtOnce = 100) {
  const times = [];
  const send = (index, due) => {
    times[index] = [due, Date.now()];
    return pause(1000);
  };
  await settled(arrive(arrivals, [0, 1, 2, 3, 4], mostAtOnce, send, never));
  return times;
}

test('a rate keeps its times, however slow the server is', async () => {
  expect(await timesOf({ kind: 'rate', perSecond: 10 })).toEqual([0, 100, 200, 300, 400].map((at) => [at, at]));
});

test('S7 bursts keep their times, however slow the server is, and no pause follows the last', async () => {
  expect(await timesOf({ kind: 'rate', perSecond: 10, burst: 2 })).toEqual([0, 0, 200, 200, 400].map((at) => [at, at]));
  expect(Date.now()).toBe(1400);
});

test('a rate that cannot be kept still counts from when each was due', async () => {
  expect(await timesOf({ kind: 'rate', perSecond: 10 }, 2)).toEqual([
    [0, 0],
    [100, 100],
    [200, 1000],
    [300, 1100],
    [400, 2000],
  ]);
});

test('S1 S7 batches send the remainder too, and do not pause after the last', async () => {
  expect((await timesOf({ kind: 'batches', size: 2, delaySeconds: 5 })).map(([due]) => due)).toEqual([
    0, 0, 6000, 6000, 12_000,
  ]);
  expect(Date.now()).toBe(13_000);
});

async function eventsOf(submit, found = [], indices = [0]) {
  const events = [];
  const lookUp = vi.fn(typeof found === 'function' ? found : async () => new Map(found));
  const sender = new Sender({ submit, lookUp }, 10, (event) => events.push(event), never);
  await settled(arrive({ kind: 'rate', perSecond: 10 }, indices, 100, (index, due) => sender.send(index, due), never));
  return {
    lookUp,
    events: events.map(({ event, index, at, kind, isFound }) =>
      [event, index, at, kind ?? isFound].filter((word) => word !== undefined).join(' '),
    ),
  };
}

test("a cluster's request for a pause holds for every workload", async () => {
  const submit = vi.fn(async () => ({ nativeId: '1' })).mockRejectedValueOnce(new Throttled('Too many', 3000));
  const { events } = await eventsOf(submit, [], [0, 1]);
  expect(events.filter((line) => !line.startsWith('accepted'))).toEqual([
    'sending 0 0',
    'throttled 0 0',
    'sending 0 3000',
    'sending 1 3000',
  ]);
});

test('S4 a submission that times out is looked up before it is called failed, with one lookup for many', async () => {
  const hangs = (_index, signal) =>
    new Promise((_, reject) => signal.addEventListener('abort', () => reject(new Unconfirmed('No answer'))));
  const { events, lookUp } = await eventsOf(hangs, [[1, '7']], [0, 1]);
  expect(events.slice(2)).toEqual(['accepted 1 11000 true', 'failed 0 13000 lost']);
  expect(lookUp.mock.calls).toEqual([[[0, 1]], [[0]], [[0]]]);
});

test('a lookup that fails is no proof that the cluster lacks the workload', async () => {
  const lost = () => Promise.reject(new Unconfirmed('No answer'));
  const downUntil = (at) => async () => {
    if (Date.now() < at) throw new SortieError('unreachable', 'Down');
    return new Map([[0, '7']]);
  };
  expect((await eventsOf(lost, downUntil(8000))).events).toEqual(['sending 0 0', 'accepted 0 8000 true']);
  vi.setSystemTime(0);
  expect((await eventsOf(lost, downUntil(Infinity))).events).toEqual(['sending 0 0']);
});

test('a refusal, or throttling without end, is a failure', async () => {
  expect((await eventsOf(() => Promise.reject(new SortieError('rejected', 'No')))).events.at(-1)).toBe(
    'failed 0 0 rejected',
  );
  expect((await eventsOf(() => Promise.reject(new Throttled('Full', 4000)))).events.at(-1)).toBe(
    'failed 0 12000 throttled',
  );
});
