import fc from 'fast-check';
import { expect, test } from 'vitest';
import { verdict } from '../../../src/backends/folder/verdict.ts';
import { exitCodeOf, isFinal } from '../../../src/model/status.ts';

const NOW = 1000;
const IMPOSED = ['cancelled', 'timeout', 'oom', 'preempted', 'node'];
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const code = fc.constantFrom(0, 3, 137, 143);
const attempt = fc.integer({ min: 1, max: 2 });
const at = fc.integer({ min: NOW - 10, max: NOW });
const anyEvidence = fc.record({
  job: fc.record({
    status: fc.record({ state: fc.constantFrom('queued', 'running'), attempt: fc.constant(1) }),
    cancelRequested: fc.boolean(),
  }),
  report: fc.record({
    now: fc.constant(NOW),
    started: maybe(fc.record({ attempt, at })),
    exit: maybe(fc.record({ attempt, code, cause: fc.constantFrom('exit', 'signal', 'timeout', 'setup'), at })),
  }),
  view: fc.oneof(
    fc.record({ kind: fc.constantFrom('unknown', 'gone', 'active') }),
    fc.record({ kind: fc.constant('queued'), restarts: fc.nat(2) }),
    fc.record({
      kind: fc.constant('ended'),
      outcome: fc.constantFrom('completed', 'failed', ...IMPOSED),
      code,
      endedAt: at,
    }),
  ),
  logged: maybe(fc.constantFrom(...IMPOSED)),
  mayRequeue: fc.boolean(),
  lagSeconds: fc.constantFrom(0, 60),
  now: fc.constant(NOW * 1000),
});

/** Checks `holds` on all the sampled evidence that `applies` to. */
function always(applies, holds) {
  const cases = fc.sample(anyEvidence, { seed: 8, numRuns: 5000 }).filter(applies);
  expect(cases.length).toBeGreaterThan(10);
  expect(cases.find((evidence) => !holds(verdict(evidence), evidence))).toBeUndefined();
}

const isOver = ({ kind }) => kind === 'ended' || kind === 'gone';

test('T4 a job is not finished while neither its record nor its scheduler says so', () => {
  always(
    ({ report, view }) => !report.exit && !isOver(view),
    ({ state }) => !isFinal(state),
  );
});

test('T5 T9 success needs a recorded 0, or the word of the scheduler', () => {
  always(
    ({ report, view }) => report.exit?.code !== 0 && view.outcome !== 'completed',
    ({ state }) => state !== 'succeeded',
  );
});

test('T10 a job that is over is settled once the disk has had its time', () => {
  always(
    ({ view, lagSeconds }) => isOver(view) && lagSeconds === 0,
    ({ state }) => isFinal(state),
  );
});

test('F1 a job is not lost while its record may still show', () => {
  always(
    ({ lagSeconds }) => lagSeconds > 0,
    ({ state }) => state !== 'lost',
  );
});

test('T11 a job that may be requeued ends only on the word of its scheduler', () => {
  always(
    ({ mayRequeue, view }) => mayRequeue && !isOver(view),
    ({ state }) => !isFinal(state),
  );
});

test("T11 an earlier attempt's record counts for nothing", () => {
  always(
    ({ report }) => report.exit?.attempt < report.started?.attempt,
    (status, evidence) =>
      JSON.stringify(status) ===
      JSON.stringify(verdict({ ...evidence, report: { ...evidence.report, exit: undefined } })),
  );
});

test("T9 a command's own exit is reported as it was", () => {
  always(
    ({ report, view, logged }) =>
      report.exit?.cause === 'exit' && report.exit.attempt === 2 && view.kind === 'gone' && !logged,
    (status, { report }) => exitCodeOf(status) === report.exit.code,
  );
});

test('T11 a requeued job that never starts again has not succeeded', () => {
  const job = { status: { state: 'queued', attempt: 2 } };
  const report = { now: NOW, started: { attempt: 1, at: 1 }, exit: { attempt: 1, code: 0, cause: 'signal', at: 2 } };
  const status = verdict({ job, report, view: { kind: 'gone' }, mayRequeue: true, lagSeconds: 0, now: NOW * 1000 });
  expect(status).toMatchObject({ state: 'lost', attempt: 2 });
});

test('a job that is over stays so while its scheduler does not answer, and waits no longer for a clock set back', () => {
  const waiting = {
    state: 'running',
    attempt: 1,
    detail: 'It is over.',
    overSince: new Date(NOW * 1000).toISOString(),
  };
  const report = { now: NOW, started: { attempt: 1, at: 1 } };
  const judge = (status, kind, seconds) =>
    verdict({ job: { status }, report, view: { kind }, mayRequeue: false, lagSeconds: 60, now: seconds * 1000 });
  expect(judge(waiting, 'unknown', NOW + 1)).toEqual(waiting);
  expect(judge(judge(waiting, 'gone', 100), 'gone', 160).state).toBe('lost');
});

test('on a disk that caches, a job that was stopped ends with its record, or after the lag', () => {
  const stateAfter = (seconds: number, isCached: boolean) =>
    verdict({
      job: { status: { state: 'running', attempt: 1 } },
      report: { now: NOW, started: { attempt: 1, at: 1 }, isCached },
      view: { kind: 'ended', outcome: 'cancelled', endedAt: NOW - seconds },
      mayRequeue: false,
      lagSeconds: 60,
      now: NOW * 1000,
    }).state;
  expect([stateAfter(1, false), stateAfter(1, true), stateAfter(60, true)]).toEqual([
    'cancelled',
    'running',
    'cancelled',
  ]);
});
