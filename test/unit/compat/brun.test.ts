import { tmpdir } from 'node:os';
import { expect, test } from 'vitest';
import { shortDuration } from '../../../src/compat/brun/job-table.ts';
import { readSettings } from '../../../src/compat/brun/settings.ts';
import { Variables } from '../../../src/compat/brun/variables.ts';

const read = (env, words = ['true']) => readSettings(new Variables(env), words, tmpdir());

test('the words are one shell line, which the port gives to bash', () => {
  const words = ['echo', '"a  b"', '$HOME', '>out'];
  expect(read({}, words).request.command).toBe('echo "a  b" $HOME >out');
  expect(readSettings(new Variables({}), words, tmpdir(), '/bin/bash').request.command).toEqual([
    '/bin/bash',
    '-c',
    'echo "a  b" $HOME >out',
  ]);
});

test('switches and numbers are read as bash reads them', () => {
  const waits = (WAIT) => read({ WAIT }).waiting !== undefined;
  expect(['1', '2', '10', '0', '00', 'no', 'true'].map(waits)).toEqual([true, true, true, false, false, false, false]);
  expect(read({ MAX_SEC: '2*60*60 + 5' }).request.time).toBe('7205s');
});

test('durations are written as oc writes them', () => {
  const seconds = [-1, 119, 120, 330, 4500, 11_100, 108_000, 187_200, 900_000];
  expect(seconds.map(shortDuration).join(' ')).toBe('0s 119s 2m 5m30s 75m 3h5m 30h 2d4h 10d');
});

test('GPU_NUMLIM and JOB_ID are read', () => {
  const gpusOf = (env) => read(env).request.gpus;
  expect([{}, { GPU_NUMREQ: '2' }, { GPU_NUMLIM: '3', GPU: 'h100' }].map(gpusOf)).toEqual([
    'v100:1',
    'v100:2',
    'h100:3',
  ]);
  expect(() => read({ GPU_NUMREQ: '1', GPU_NUMLIM: '2' })).toThrow('differs from GPU_NUMREQ');
  expect(read({ JOB_ID: '7', NAME: 'fit' }).request.nativeName).toBe('fit-v100-7');
  expect(read({ JOB_ID: '7', JOBID: '8' }).request.nativeName).toBe('job-v100-8');
});

test('default names do not repeat within one process', () => {
  const [first, second] = [read({}), read({})].map(({ request }) => request.nativeName);
  expect(first).toMatch(/^job-v100-\d+$/);
  expect(second).not.toBe(first);
});

test.each([
  [{ NAME: 'My_Job' }, 'cannot have the name "My_Job-v100-'],
  [{ JOB: '../up' }, 'cannot have the name'],
  [{ JOB: 'a'.repeat(64) }, 'cannot have the name'],
  [{ GPU: 'constructor' }, 'GPU: "constructor" has no queue'],
  [{ MAX_SEC: '15m' }, 'MAX_SEC: "15m" is not a whole number'],
  [{ GPU_NUMREQ: '-1' }, 'GPU_NUMREQ: "-1"'],
  [{ CONTEXT_DIR: 'no such folder' }, 'is not a folder'],
])('%j is refused by name', (env, cause) => expect(() => read(env)).toThrow(cause));

test('an empty variable is not set, and JOBS_DIR beats JOBS_DIR_NAME', () => {
  expect(read({ JOB: 'j', GPU: '', MAX_SEC: '', JOBS_DIR_NAME: 'runs' }).request).toMatchObject({
    gpus: 'v100:1',
    time: '900s',
    outputDir: `${tmpdir()}/runs/j`,
  });
  expect(read({ JOB: 'j', JOBS_DIR: '/results', JOBS_DIR_NAME: 'runs' }).request.outputDir).toBe('/results/j');
});
