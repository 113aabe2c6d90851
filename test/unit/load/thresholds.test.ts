import { expect } from 'vitest';
import { loadReport, parseThresholds } from '../../../src/load/report/index.ts';
import { test } from '../../support/folder.ts';
import { accepted, failed, seen, sending, writeResults } from '../../support/load-results.ts';

/** Ten workloads in a second. Eight are scheduled after 1 to 8 s, one never is, and one fails. */
const EVENTS = [
  ...Array.from({ length: 10 }, (_, index) => sending(index, 0)),
  ...Array.from({ length: 9 }, (_, index) => accepted(index, 100)),
  ...Array.from({ length: 8 }, (_, index) => seen(index, 'scheduled', (index + 1) * 1000)),
  failed(9, 1000, 'rejected', 'no'),
];

test.for([
  ['scheduled.p50>5s', false, 5000],
  ['scheduled.p50>=5s', true, 5000],
  [' Scheduled.P50 > 4999 ms ', true, 5000],
  ['scheduled.p90>1h', true, null],
  ['scheduled.missing>1', true, 2],
  ['scheduled.count<8', false, 8],
  ['accepted.p90>0.1s', false, 100],
  ['accepted.max>1m', true, null],
  ['started.p50>1h', true, null],
  ['started.p50<1s', true, null],
  ['started.count>5', true, null],
  ['evicted.max>1h', true, null],
  ['evicted.count>0', false, 0],
  ['failed>0', true, 1],
  ['accepted<=9', true, 9],
  ['neverSent>0', false, 0],
  ['throttled>0', false, 0],
  ['rate<10', true, 9],
  ['rate<8.5/s', false, 9],
])('%s: breached is %s', async ([text, isBreached, value], { folder }) => {
  const { thresholds } = await loadReport([writeResults(folder, 10, EVENTS)], { failIf: [text] });
  expect(thresholds).toMatchObject([{ isBreached, value }]);
});

test('a workload that started has not missed the stages before', async ({ folder }) => {
  const events = [sending(0, 0), sending(1, 0), seen(0, 'scheduled', 50), seen(1, 'started', 90)];
  const { thresholds } = await loadReport([writeResults(folder, 2, events)], { failIf: ['scheduled.max>1s'] });
  expect(thresholds).toMatchObject([{ isBreached: false, value: 50 }]);
});

test('of two runs, the second is judged', async ({ folder }) => {
  const bad = writeResults(`${folder}/bad`, 10, EVENTS);
  const good = writeResults(`${folder}/good`, 1, [sending(0, 0), accepted(0, 5)]);
  const isBreached = async (dirs) => (await loadReport(dirs, { failIf: ['failed>0'] })).thresholds[0].isBreached;
  expect([await isBreached([bad, good]), await isBreached([good, bad])]).toEqual([false, true]);
});

test.for([
  ['schedueld.p99>5s', 'Did you mean scheduled?'],
  ['scheduled.p95>5s', 'p50, p90, p99'],
  ['scheduled>5s', 'scheduled.p99'],
  ['scheduled.p99>5', 'Write 5s'],
  ['scheduled.p99', 'in quotes'],
  ['failed=0', 'in quotes'],
  ['faild>0', 'Did you mean failed?'],
  ['failed>1%', 'a count'],
  ['rate<1,5', 'per second'],
  ['', 'in quotes'],
])('refuses "%s"', ([text, hint]) => {
  const error = { kind: 'usage', message: expect.stringContaining(`"${text}"`), hint: expect.stringContaining(hint) };
  expect(() => parseThresholds([text])).toThrow(expect.objectContaining(error));
});
