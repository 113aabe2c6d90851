import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { loadReport } from '../../../src/load/report/index.ts';
import { test } from '../../support/folder.ts';

const time = (second, zone = '+00:00') => `2024-05-01T12:00:${second}${zone}`;
const named = (jobName, projectName = 'a') => ({ jobName, projectName, jobNamespace: `runai-${projectName}` });
const submission = (name, second, project?) => ({ ...named(name, project), submitTimestamp: time(second) });

/** As the sampler writes it when it saw no event. */
const sample = (name, decision, more = {}) => ({
  ...named(name),
  workloadCreatedTimestamp: time('01', 'Z'),
  jobCreatedTimestamp: time('02', 'Z'),
  firstPodCreatedTimestamp: time('03'),
  lastPodCreatedTimestamp: time('03'),
  podGroupCreatedTimestamp: time('02', 'Z'),
  podSchedulingDecisionTimestamp: time(decision),
  firstEvictionTimestamp: time(decision),
  firstPVCBindRequestTimestamp: time(decision),
  firstPVCBindTimestamp: time(decision),
  backendJobCreatedTimestamp: time('01', 'Z'),
  ...more,
});

const SUBMITTED = [submission('j-1', '00.250000'), submission('j-2', '01.500000'), submission('j-1', '02.250000', 'b')];
const SAMPLED = [
  sample('j-2', '09', { firstPVCBindTimestamp: time('07') }),
  sample('j-1', '05'),
  sample('j-old', '05'),
];

function reportOn(folder, submitted, sampled?, failIf = []) {
  const save = (name, content) =>
    writeFileSync(join(folder, name), Array.isArray(content) ? JSON.stringify(content) : content);
  save('submitted.json', submitted);
  if (sampled) save('sampled.json', sampled);
  return loadReport([folder], { failIf });
}

test('joins by project and name, and takes no time that the sampler made up', async ({ folder }) => {
  const [run] = (await reportOn(folder, [...SUBMITTED, submission('j-2', '05')], SAMPLED)).runs;
  expect(run.workloads.map(({ latencyMs }) => latencyMs)).toEqual([
    { created: 750, firstPodCreated: 2750, lastPodCreated: 2750, podGroupCreated: 1750, scheduled: 4750 },
    {
      created: 0,
      firstPodCreated: 1500,
      lastPodCreated: 1500,
      podGroupCreated: 500,
      scheduled: 7500,
      volumeBound: 5500,
    },
    {},
  ]);
  expect(run).toMatchObject({ source: 'scale-test', count: 3, accepted: 3, failed: null, rate: 1.5 });
  expect(run.stages.scheduled).toMatchObject({ count: 2, missing: 1, clock: 'cluster' });
  expect(run.notes.join(' ')).toMatch(/Unschedulable.*1 submission whose name.*1 sampled workload.*not corrected/);
});

test('what the scale test does not record passes no threshold', async ({ folder }) => {
  const { thresholds } = await reportOn(folder, SUBMITTED, undefined, ['failed>0', 'scheduled.p50>1h', 'accepted<3']);
  expect(thresholds.map(({ isBreached }) => isBreached)).toEqual([true, true, false]);
});

test.for([
  ['a byte order mark and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['another time zone', (text) => text.replace(/T12(:[\d:.]+)(Z|\+00:00)/g, ' 14$1+0200')],
])('reads files with %s', async ([, save], { folder }) => {
  const saved = [SUBMITTED, SAMPLED].map((entries) => save(JSON.stringify(entries, null, 2)));
  expect(await reportOn(folder, ...saved)).toEqual(await reportOn(folder, SUBMITTED, SAMPLED));
});

test.for([
  [/is empty/, ''],
  [/is not valid JSON/, '[{"jobName": "j-'],
  [/does not hold a list/, '{}'],
  [/Entry 2 .* has no jobName/, [SUBMITTED[0], null]],
  [/has no submitTimestamp/, [named('j-1')]],
  [/"2024-05-01T12:00:00" as its submitTimestamp/, [{ ...named('j-1'), submitTimestamp: time('00', '') }]],
])('refuses a file with %s', async ([cause, submitted], { folder }) => {
  const error = { kind: 'usage', message: expect.stringMatching(cause), hint: expect.any(String) };
  await expect(reportOn(folder, submitted)).rejects.toMatchObject(error);
});
