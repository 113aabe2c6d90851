import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TimestampedLog } from '../../../src/backends/kubernetes/in-pod/timestamps.ts';

const SETTINGS = { seed: 20261225, numRuns: 1000 };
const START = Date.parse('2026-01-01T00:00:00Z');
const stamp = (time) => new Date(time).toISOString().replace('Z', '000000Z');

/** As the kubelet serves its stored parts: it drops those before `since`, and stamps those that begin a line. */
function served(parts, since?) {
  const texts = parts.map(({ time, text }, index) => {
    if (since && time < Date.parse(since)) return '';
    return index === 0 || parts[index - 1].text.endsWith('\n') ? `${stamp(time)} ${text}` : text;
  });
  return Buffer.from(texts.join(''));
}

function readInChunks(log, bytes, size) {
  const pieces = [];
  for (let at = 0; at < bytes.length; at += size) pieces.push(log.read(bytes.subarray(at, at + size)));
  return Buffer.concat(pieces);
}

/** Reads each stream up to its cut, and then a whole one. */
function readAcrossCuts(parts, cuts, size) {
  const pieces = [];
  let log = new TimestampedLog(undefined);
  for (const cut of [...cuts, undefined]) {
    log = new TimestampedLog(log.position && JSON.parse(JSON.stringify(log.position)));
    pieces.push(readInChunks(log, served(parts, log.since).subarray(0, cut), size));
    expect(log.missedOverlap).toBe(false);
  }
  expect(log.complaint).toBeUndefined();
  return Buffer.concat(pieces).toString();
}

const cuts = fc.array(fc.nat(500), { maxLength: 6 });
const size = fc.integer({ min: 1, max: 100 });
const text = fc.constantFrom('\n', 'same\n', 'é ü\r\n', `at ${stamp(START)} it\n`, 'part', ' ', 'x'.repeat(90));

test('K2: any chunking and any cuts give the log once', () => {
  const steps = fc.array(fc.record({ text, pause: fc.constantFrom(0, 0, 1, 400, 1000) }), { maxLength: 30 });
  const property = fc.property(steps, cuts, size, (all, places, chunk) => {
    let time = START;
    const parts = all.map(({ text, pause }) => {
      time += pause;
      return { time, text };
    });
    expect(readAcrossCuts(parts, places, chunk)).toBe(all.map(({ text }) => text).join(''));
  });
  fc.assert(property, SETTINGS);
});

test('K2: so do times that step back, as those of stdout and stderr can', () => {
  const property = fc.property(fc.uniqueArray(fc.nat(999)), cuts, size, (times, places, chunk) => {
    const parts = times.map((time) => ({ time: START + time, text: `${time}\n` }));
    expect(readAcrossCuts(parts, places, chunk)).toBe(parts.map(({ text }) => text).join(''));
  });
  fc.assert(property, SETTINGS);
});

test('K3: a log that has lost the line to resume in goes on, and says so', () => {
  const log = new TimestampedLog({ time: stamp(START), count: 1, bytes: 2 });
  expect(log.read(served([{ time: START + 5, text: 'later\n' }])).toString()).toBe('later\n');
  expect(log.missedOverlap).toBe(true);
});

test.for([undefined, { time: stamp(START), count: 1, bytes: 2 }])(
  "the kubelet's complaint is kept out of the log, from %j",
  (position) => {
    const complaint = 'unable to retrieve container logs for containerd://1234';
    for (const chunk of [1, 7, 100]) {
      const log = new TimestampedLog(position);
      expect(readInChunks(log, Buffer.from(complaint), chunk)).toHaveLength(0);
      expect(log).toMatchObject({ complaint, position });
    }
  },
);
