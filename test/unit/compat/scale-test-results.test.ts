import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect } from 'vitest';
import { SampleReader } from '../../../src/backends/runai/sample-reader.ts';
import { commands } from '../../../src/compat/scale-test/index.ts';
import { SAMPLED_EVENTS } from '../../../src/model/stages.ts';
import { test } from '../../support/folder.ts';

const time = (second) => `2024-05-01T12:00:${String(second).padStart(2, '0')}Z`;
const named = (jobName) => ({ jobName, jobNamespace: 'runai-a', projectName: 'a' });
const sample = (name, seconds) => ({
  ...named(name),
  ...Object.fromEntries(SAMPLED_EVENTS.map((event, at) => [`${event}Timestamp`, time(seconds[at])])),
});

/** As the original writes them. Only j-b has events; the pod of j-c was replaced. */
const SUBMITTED = Object.entries({ 'j-b': '10.900000', 'j-a': '10.100000', 'j-c': '11.000000', 'j-d': '12.000000' });
const SAMPLED = [
  sample('j-b', [9, 11, 12, 13, 14, 20, 15, 16, 19, 9]),
  sample('j-a', [11, 12, 13, 13, 14, 40, 40, 40, 40, 11]),
  sample('j-c', [11, 12, 30, 30, 14, 31, 31, 31, 31, 11]),
];

async function run(cwd, ...args) {
  const said = [];
  const screen = { say: (text) => said.push(text), print: (text) => said.push(text) };
  const { exitCode } = await commands['scale-test']({ args, screen, options: { cwd, env: { SORTIE_HOME: cwd } } });
  return { exitCode, said: said.join('\n') };
}

async function plot(folder, ...args) {
  const submitted = SUBMITTED.map(([name, at]) => ({
    ...named(name),
    submitTimestamp: `2024-05-01T12:00:${at}+00:00`,
  }));
  writeFileSync(join(folder, 'submitted.json'), JSON.stringify(submitted));
  writeFileSync(join(folder, 'sampled.json'), JSON.stringify(SAMPLED));
  const { said } = await run(folder, 'plot', '-o', '.', ...args);
  const text = readFileSync(join(folder, 'times.csv'), 'utf8');
  return { said, table: parse(text), rows: parse(text, { columns: true }) };
}

test('S8: every value of times.csv is under its heading, and a bind counts from its request', async ({ folder }) => {
  const { table, rows } = await plot(folder);
  expect(table.map((row) => row.length)).toEqual([23, 23, 23]);
  expect(rows[1]).toMatchObject({
    'Job Name': 'j-b',
    'Workload Submitted': '2024-05-01 12:00:10',
    'Workload Creation': '0.0',
    'Last Pod Creation': '2.0',
    'Pod Scheduling Decision': '6.0',
    'First PVC Bind Request': '2.0',
    'First PVC Bind': '3.0',
    'Total Pod Scheduling Decision': '10.0',
  });
});

test('S9: times that the original made up stay empty, and are not charted', async ({ folder }) => {
  const { rows } = await plot(folder, '--plot', 'detailed');
  expect(rows[0]).toMatchObject({ 'First Eviction': '', 'First PVC Bind': '', 'Total Backend Job Creation': '' });
  const page = readFileSync(join(folder, 'detailed.html'), 'utf8');
  expect(page).toMatch(/First Eviction[^<]*<small>mean 1s of 1 workload; 1 not measured/);
  expect(page).not.toContain('Backend');
});

test('S10: errors can be kept, --head and --tail reach the CSV, and rows of one second stay whole', async ({
  folder,
}) => {
  const totals = async (...args) =>
    (await plot(folder, ...args)).rows.map((row) => `${row['Job Name']} ${row['Total Pod Scheduling Decision']}`);
  expect((await plot(folder)).said).toMatch(/lacks 1 workload.*Left out j-c/s);
  expect(await totals('--skip-errors')).toEqual(['j-a 30.0', 'j-b 10.0']);
  expect(await totals('--no-skip-errors')).toEqual(['j-a 30.0', 'j-b 10.0', 'j-c 20.0']);
  expect(await totals('--no-skip-errors', '--head', '2', '--tail', '1')).toEqual(['j-b 10.0']);
  expect(readFileSync(join(folder, 'general.html'), 'utf8')).toContain('mean 10s of 1 workload');
});

test('S10: the sampler passes over strangers, and joins pods by any of their labels', () => {
  const reader = new SampleReader(['j-1', 'j-10']);
  const object = (name, second, labels?) => ({ metadata: { name, labels, creationTimestamp: time(second) } });
  reader.pod(object('stranger', 1));
  reader.pod(object('j-100-0', 1));
  reader.pod(object('a', 5, { release: 'j-1' }));
  reader.pod(object('b', 7, { 'job-name': 'j-1' }));
  reader.pod(object('c', 3, { 'training.kubeflow.org/job-name': 'j-1' }));
  reader.workload({ ...object('dated', 2), spec: { name: { value: 'j-1' } } });
  reader.podGroup(object('pg-x', 8, { release: 'j-10' }));
  const message = 'Pod runai-a/j-1-0-0 was reclaimed by job runai-a/pg-x. It is over quota';
  reader.event({ reason: 'Evict', message, involvedObject: { name: 'pg-j-1' }, firstTimestamp: time(9) });
  const at = (second) => Date.parse(time(second));
  expect(Object.fromEntries(reader.times)).toEqual({
    'j-1': { workloadCreated: at(2), firstPodCreated: at(3), lastPodCreated: at(7) },
    'j-10': { podGroupCreated: at(8), firstEviction: at(9) },
  });
});

test('a missing folder exits 1, and the database is refused by name', async ({ folder }) => {
  for (const script of ['sample', 'plot']) expect((await run(folder, script)).exitCode).toBe(1);
  await expect(run(folder, 'plot', '-o', '.')).rejects.toThrow('no sampled.json');
  writeFileSync(join(folder, 'settings.py'), 'TEST_BACKEND_TIMES = True');
  await expect(run(folder, 'sample', '-o', '.')).rejects.toThrow('does not cover TEST_BACKEND_TIMES');
});
