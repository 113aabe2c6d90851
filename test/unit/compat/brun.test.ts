import { execFileSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { expect, test } from 'vitest';
import { notesOn, shellLineOf } from '../../../src/compat/brun/command-line.ts';
import { readSettings } from '../../../src/compat/brun/settings.ts';
import { Variables } from '../../../src/compat/brun/variables.ts';

const read = (env, words = ['true']) => readSettings(new Variables(env), words, tmpdir());

test.each([
  [['printf', '[%s]', 'a  b', '"q"', 'back\\slash', '$HOME', '', 'x=1 2'], '[a  b]["q"][back\\slash][$HOME][][x=1 2]'],
  [['echo "one" && echo \\$two'], 'one\n$two\n'],
  [['echo', 'a', '|', 'tr', 'a', 'b', '&&', 'ls', '/no such', '>/dev/null', '2>&1', ';', 'echo', 'c'], 'b\nc\n'],
  [['A=1 2', 'B=3', 'sh', '-c', 'echo "$A,$B"'], '1 2,3\n'],
  [['A=1 printenv A', '&&', 'echo', 'next'], '1\nnext\n'],
  [['echo first; echo', 'a  b'], 'first\na  b\n'],
])('B4: %j arrives as it was meant', (words, output) => {
  expect(execFileSync('sh', ['-c', shellLineOf(words)], { encoding: 'utf8' })).toBe(output);
});

test('an operator that is joined to a later word gets a note', () => {
  const noted = notesOn(['a;', '>out', 'b.cu;', '2>err', '2>&1', '&&', 'x=1; y', 'a>b']);
  expect(noted.map((note) => note.split(' ')[0])).toEqual(["'>out'", "'b.cu;'", "'2>err'"]);
});

test('with no context, a name whose folder exists can be used again', () => {
  const env = { JOB: 'compat', JOBS_DIR: `${import.meta.dirname}/..` };
  expect(read(env).request.outputDir).toBe(import.meta.dirname);
  expect(read({ ...env, CONTEXT: '0' }).request.outputDir).toBeUndefined();
});

test('B6: GPU_NUMLIM and JOB_ID are read', () => {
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

test('B9: default names do not repeat within one process', () => {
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
  [{ GPU_NUMREQ: '0' }, 'GPU_NUMREQ: "0"'],
  [{ WAIT: 'no' }, 'WAIT: "no" is not a switch'],
  [{ CONTEXT_DIR: 'no such folder' }, 'is not a folder'],
  [{ DEVPOD_NAME: 'other-pod', HOSTNAME: 'this-pod' }, 'DEVPOD_NAME: "other-pod" is another pod'],
])('B9: %j is refused by name', (env, cause) => expect(() => read(env)).toThrow(cause));

test('an empty variable is not set, and JOBS_DIR beats JOBS_DIR_NAME', () => {
  expect(read({ JOB: 'j', GPU: '', MAX_SEC: '', JOBS_DIR_NAME: 'runs' }).request).toMatchObject({
    gpus: 'v100:1',
    time: '900s',
    outputDir: `${tmpdir()}/runs/j`,
  });
  expect(read({ JOB: 'j', JOBS_DIR: '/results', JOBS_DIR_NAME: 'runs' }).request.outputDir).toBe('/results/j');
});
