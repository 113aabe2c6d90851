import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { describe, expect } from 'vitest';
import { loadReport, reportCsv, reportHtml, workloadsCsv } from '../../../src/load/report/index.ts';
import { test } from '../../support/folder.ts';
import {
  accepted,
  busyJournal,
  failed,
  resumed,
  START,
  seen,
  sending,
  skew,
  throttled,
  writeResults,
} from '../../support/load-results.ts';

const runOf = async (folder, count, events) => (await loadReport([writeResults(folder, count, events)])).runs[0];

describe('latencies', () => {
  test('count from the first due, and anew after a failure or an unanswered resume', async ({ folder }) => {
    const run = await runOf(folder, 4, [
      ...[sending(0, 10, 0), throttled(0, 20, 500), sending(0, 520), accepted(0, 600)],
      ...[sending(1, 100), failed(1, 200, 'lost', 'timed out'), sending(2, 300), sending(3, 1010)],
      ...[resumed(60_000), accepted(3, 60_100, { isFound: true }), seen(3, 'created', 1050), seen(3, 'created', 9000)],
      ...[sending(1, 61_005, 61_000), accepted(1, 61_050), sending(2, 61_900), accepted(2, 62_005)],
    ]);
    expect(run.workloads.map(({ latencyMs }) => latencyMs)).toEqual([
      { submitted: 10, accepted: 600 },
      { submitted: 5, accepted: 50 },
      { submitted: 0, accepted: 105 },
      { submitted: 0, created: 40 },
    ]);
    expect(run).toMatchObject({ accepted: 4, failed: 0, errors: [], submittingMs: 2000, rate: 2 });
    expect(run.throttling).toEqual({ count: 1, waitedMs: 500 });
    expect(run.stages.accepted).toMatchObject({ count: 3, missing: 0 });
  });

  test("on the cluster's clock are corrected, and negative only as far as rounding explains", async ({ folder }) => {
    const run = await runOf(folder, 4, [
      ...[skew(99_000, 10), ...[0, 1, 2, 3].map((index) => sending(index, 1900))],
      ...[9000, 6000, 5000].map((at, index) => seen(index, 'created', at, 'cluster')),
      ...[seen(3, 'created', 2000), skew(5000, 50)],
    ]);
    expect(run.workloads.map(({ latencyMs }) => latencyMs.created)).toEqual([2100, 0, undefined, 100]);
    expect(run.stages.created).toMatchObject({ count: 3, clock: 'mixed', resolutionMs: 1000 });
    expect(run.stages.submitted).toMatchObject({ clock: 'client', resolutionMs: 1 });
    expect(run.notes).toEqual([expect.stringContaining('Left out 1 time')]);
  });

  test('split into steps that add up, also where stages overlap', async ({ folder }) => {
    const stages = [seen(0, 'created', 50), seen(0, 'started', 1000), seen(0, 'finished', 9000)];
    const { steps } = await runOf(folder, 1, [sending(0, 20, 0), accepted(0, 100), ...stages]);
    expect(steps.map(({ from, to, meanMs, share }) => [from, to, meanMs, share])).toEqual([
      ['due', 'submitted', 20, 0.02],
      ['submitted', 'accepted', 80, 0.08],
      ['accepted', 'created', 0, 0],
      ['created', 'started', 900, 0.9],
    ]);
  });
});

test('counts each outcome, and groups errors by kind and message', async ({ folder }) => {
  const run = await runOf(folder, 7, [
    ...[0, 1, 2, 3, 4, 5].map((index) => sending(index, 0)),
    ...[accepted(0, 5), failed(1, 5, 'login', 'expired'), failed(2, 5, 'rejected', 'bad image')],
    ...[3, 4].map((index) => failed(index, 5, 'rejected', `load-k3x9qa-${index} is over quota`)),
  ]);
  expect(run).toMatchObject({ count: 7, accepted: 1, failed: 4, unanswered: 1, neverSent: 1 });
  expect(run.errors).toEqual([
    {
      kind: 'rejected',
      count: 3,
      samples: [
        { message: 'load-k3x9qa-3 is over quota', count: 2 },
        { message: 'bad image', count: 1 },
      ],
    },
    { kind: 'login', count: 1, samples: [{ message: 'expired', count: 1 }] },
  ]);
});

test('CSV has every stage and workload, and no formula', async ({ folder }) => {
  const events = [sending(0, 0), accepted(0, 40), sending(1, 10), failed(1, 50, 'rejected', '=1+1, "a"\n@b')];
  writeResults(join(folder, '+run'), 3, events);
  const report = await loadReport(['+run'], { cwd: folder });
  const [stages, workloads] = [reportCsv, workloadsCsv].map((render) => parse(render(report), { columns: true }));
  expect(stages).toHaveLength(12);
  expect(stages[1]).toMatchObject({ run: "'+run", stage: 'accepted', p99Ms: '40', rate: '20', 'failed.rejected': '1' });
  expect(stages[2]).toMatchObject({ stage: 'created', count: '0', p50Ms: '' });
  expect(workloads).toMatchObject([
    { name: 'load-k3x9qa-0', due: '2025-03-01T12:00:00.000Z', acceptedMs: '40', startedMs: '' },
    { outcome: 'failed', error: `'=1+1, "a"\n'@b` },
    { outcome: 'neverSent', due: '', submittedMs: '' },
  ]);
});

describe('a result folder', () => {
  test('may have damaged lines, and events of a newer sortie', async ({ folder }) => {
    const run = await runOf(folder, 2, [
      ...[sending(0, 0), '{"event":"accep', '', 'null', accepted(0, 30), accepted(2, 30), accepted(-1, 30)],
      ...[{ ...sending(1, 0), due: 'soon' }, { ...sending(1, 0), due: 1e300 }, skew('1', 1)],
      ...[{ event: 'paused', index: 0, at: START }, seen(0, 'checkpointed', 90), seen(0, '__proto__', 90)],
    ]);
    expect(run).toMatchObject({ accepted: 1, neverSent: 1, clock: null });
    expect(run.workloads[0].latencyMs).toEqual({ submitted: 0, accepted: 30 });
    expect(run.notes).toEqual([
      'Passed over 7 damaged lines of the journal.',
      'Passed over 3 events of a kind that this sortie does not know.',
    ]);
  });

  test('may have no journal yet', async ({ folder }) => {
    rmSync(join(writeResults(folder, 2, []), 'journal.jsonl'));
    const report = await loadReport([folder]);
    expect(report.runs[0]).toMatchObject({ neverSent: 2, rate: null, startedAt: null, steps: [] });
    expect(reportHtml(report)).not.toMatch(/NaN|Infinity|undefined/);
  });

  const rewrite = (name, change) => (dir) =>
    writeFileSync(join(dir, name), change(readFileSync(join(dir, name), 'utf8')));
  test.for([
    ['has format 2', rewrite('run.json', (text) => text.replace('"format":1', '"format":2'))],
    ['is damaged', rewrite('run.json', (text) => text.slice(0, 30))],
    ['-3 is not a count', rewrite('run.json', (text) => text.replace('"count":3', '"count":-3'))],
    ['No line of', rewrite('journal.jsonl', () => 'index,stage\n0,started\n')],
    ['has a journal, but no run.json', (dir) => rmSync(join(dir, 'run.json'))],
    ['does not exist', (dir) => rmSync(dir, { recursive: true })],
  ])('is refused with "%s"', async ([cause, spoil], { folder }) => {
    spoil(writeResults(folder, 3, busyJournal(3)));
    await expect(loadReport([folder])).rejects.toMatchObject({
      message: expect.stringContaining(cause),
      hint: expect.any(String),
    });
  });
});

test('the page does not grow with the run', async ({ folder }) => {
  const report = await loadReport([writeResults(folder, 100_000, busyJournal(100_000))]);
  expect(report.runs[0].stages.started.count).toBe(99_600);
  expect(reportHtml(report).length).toBeLessThan(80_000);
});
