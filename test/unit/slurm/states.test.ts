import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loggedOutcome, parseHistory, parseQueue } from '../../../src/backends/batch/slurm/states.ts';

const viewOf = (state, code = '0', reason = 'None') => parseQueue(`7|${state}|${code}|0|10|20|${reason}|job\n`)[0].view;

test('T8 exit codes are read as releases before and after 23.02 print them', () => {
  const property = fc.property(fc.integer({ min: 1, max: 255 }), fc.integer({ min: 1, max: 64 }), (status, signal) => {
    const codes = [`${status << 8}`, `${status}:0`, `${signal}`, `0:${signal}`].map(
      (text) => viewOf('FAILED', text).code,
    );
    expect(codes).toEqual([status, status, 128 + signal, 128 + signal]);
  });
  fc.assert(property, { seed: 4 });
});

test('T3 only the listed states are ends', () => {
  const ends = ['COMPLETED', 'FAILED', 'CANCELLED', 'TIMEOUT', 'DEADLINE', 'OUT_OF_MEMORY', 'PREEMPTED', 'NODE_FAIL'];
  const outcomes = ['completed', 'failed', 'cancelled', 'timeout', 'timeout', 'oom', 'preempted', 'node'];
  expect(ends.map((state) => viewOf(state).outcome)).toEqual(outcomes);
  const real = fc.constantFrom('COMPLETING', 'STAGE_OUT', 'SUSPENDED', 'CONFIGURING', 'constructor');
  const property = fc.property(fc.oneof(real, fc.stringMatching(/^X[A-Z_]*$/)), (state) => {
    expect(viewOf(state, '256')).toEqual({ kind: 'active', detail: `Slurm says ${state}.` });
  });
  fc.assert(property, { seed: 5 });
});

test('T6 a name keeps its delimiters, and lines that are no rows are skipped', () => {
  const property = fc.property(fc.array(fc.stringMatching(/^[\w|;, ]*\w$/)), (names) => {
    const rows = names.map((name, index) => `${index}|RUNNING|0:0|0|10|N/A|None|${name}`);
    const text = ['CLUSTER: far', ...rows, 'squeue: warning: a|b|c|d|e|f|g|h', ''].join('\n');
    expect(parseQueue(text).map(({ name }) => name)).toEqual(names);
  });
  fc.assert(property, { seed: 6 });
});

test.each([
  ['PENDING', 'ReqNodeNotAvail, UnavailableNodes:n[1-2,5]', 'down, drained or reserved'],
  ['PENDING', 'QOSMaxWallDurationPerJobLimit', 'Waiting will not help'],
  ['PENDING', 'QOSMaxGRESPerUser', 'frees as other jobs end'],
  ['PENDING', 'AssocGrpGRESMinutes', 'budget is spent'],
  ['PENDING', 'AssocGrpGRESRunMinutes', 'frees as other jobs end'],
  ['REQUEUE_HOLD', 'launch failed requeued held', 'scontrol release'],
  ['EXPEDITING', 'SomethingNew', 'Slurm says SomethingNew'],
])('B11 %s for %j says why', (state, reason, words) => {
  expect(viewOf(state, '0:0', reason)).toMatchObject({ kind: 'queued', why: expect.stringContaining(words) });
});

test.each([
  ['Resources', 'resources'],
  ['ReqNodeNotAvail, Reserved for maintenance', 'resources'],
  ['Priority', 'priority'],
  ['QOSMaxGRESPerUser', 'limit'],
  ['JobArrayTaskLimit', 'limit'],
  ['Dependency', 'dependency'],
  ['JobHeldUser', 'hold'],
  ['BeginTime', 'hold'],
  ['DependencyNeverSatisfied', 'impossible'],
  ['QOSMaxWallDurationPerJobLimit', 'impossible'],
  ['None', undefined],
  ['SomethingNew', undefined],
])('the reason %j has the code %s', (reason, code) => {
  expect(viewOf('PENDING', '0:0', reason).waitReason).toBe(code);
});

test('T2 T8 accounting gives only ends, however a release words them', () => {
  const text = ['1|CANCELLED by 2001|0:0|None|20|a', '2|RUNNING|0:0|10|Unknown|b', '3|OUT_OF_MEMORY|0:125|10|20|c'];
  expect(parseHistory(text.join('\n'))).toMatchObject([
    { name: 'a', view: { outcome: 'cancelled', endedAt: 20 } },
    { name: 'c', view: { outcome: 'oom' } },
  ]);
});

const stopped = (why) => `slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2024-01-01T00:00:00 ${why}***\n`;

test.each([
  ['', undefined],
  [stopped(''), 'cancelled'],
  [stopped('DUE TO TIME LIMIT '), 'timeout'],
  [stopped('DUE TO PREEMPTION '), 'preempted'],
  [stopped('DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS '), 'node'],
  [stopped('DUE TO JOB REQUEUE '), undefined],
  [`${stopped('DUE TO PREEMPTION ')}sortie: attempt 2\nJob statistics follow.\n`, undefined],
  [stopped('DUE TO JOB REQUEUE ') + stopped('DUE TO TIME LIMIT '), 'timeout'],
  ['slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7.batch.\n', 'oom'],
  ['slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.\n', 'oom'],
])('T5 T8 the job output %j means %s', (text, outcome) => {
  expect(loggedOutcome(text)).toBe(outcome);
});
