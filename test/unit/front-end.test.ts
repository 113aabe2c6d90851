import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  addToProjectFile,
  checkConfiguration,
  configuration,
  jobFlags,
  requestFromFlags,
  requireTrust,
  sbatch,
  setTrust,
  submit,
  Untrusted,
} from '../../src/index.ts';
import { makeProject, refusal, USER_FILE } from './config/project.ts';

const UNTRUSTING = { env: { SORTIE_TRUST: '' } };
const LAB = '[clusters.lab]\ntype = "slurm"\nssh = "lab"\n';

test('flags make a request, under either spelling of their names', () => {
  const typed = {
    gpus: '2',
    bind: ['/data'],
    'per-gpu': true,
    secretFile: ['K=base64:key'],
    env: ['A=1', 'B'],
    detach: true,
  };
  expect(requestFromFlags(typed, {})).toEqual({
    gpus: '2',
    binds: ['/data'],
    perGpu: true,
    secretFiles: { K: { file: 'key', base64: true } },
    env: { A: '1', B: null },
  });
});

test('the help of a flag says whether it is repeatable', () => {
  const wrong = jobFlags().filter(
    ({ help = '', isRepeatable }) => /repeatable|several make/.test(help) !== isRepeatable,
  );
  expect(wrong).toEqual([]);
});

test("the configuration needs trust for the project's file, and a check does not", () => {
  const { surroundings } = makeProject({ 'sortie.toml': LAB, [USER_FILE]: LAB.replace('.lab', '.mine') }, UNTRUSTING);
  expect(() => configuration(surroundings)).toThrow(Untrusted);
  expect([...configuration({ ...surroundings, userOnly: true }).clusters]).toEqual([
    [
      'mine',
      { cluster: expect.objectContaining({ type: 'slurm', ssh: 'lab' }), keys: ['type', 'ssh'], isEnabled: true },
    ],
  ]);
  expect(refusal(() => checkConfiguration({ ...surroundings, config: { defaults: { gpu: 1 } } }))).toContain('"gpus"');
});

test('tables that are added are trusted, and what the file had is not', () => {
  const { root, surroundings } = makeProject({ 'sortie.toml': '[defaults]\nsetup = "true"\n' }, UNTRUSTING);
  expect(addToProjectFile(LAB, surroundings).map(({ key }) => key)).toEqual(['clusters.lab.type', 'clusters.lab.ssh']);
  expect(readFileSync(join(root, 'sortie.toml'), 'utf8')).toContain(LAB);
  expect([...configuration(surroundings).clusters.keys()]).toEqual(['lab']);
  expect(refusal(() => configuration({ ...surroundings, forCommand: true }))).toContain('defaults.setup');
});

test("another tool's setting is trusted until its value changes", () => {
  const { root, surroundings } = makeProject({}, UNTRUSTING);
  const file = (value: string) => ({
    file: join(root, 'tool.ini'),
    folder: root,
    settings: [{ key: 'program', value, effect: 'runs' }],
  });
  setTrust(file('"a"'), surroundings);
  requireTrust(file('"a"'), surroundings);
  expect(refusal(() => requireTrust(file('"b"'), surroundings))).toContain('program = "b"');
});

test("a script's options come under their long names, and a refusal has its line", () => {
  const options = sbatch.optionsOfScript(
    '#!/bin/sh\n#SBATCH -t 5 -o {{ a }}\n#SBATCH --time=9\n',
    'job.sh',
    () => '1 %',
  );
  expect(options.map(sbatch.formatOption)).toEqual(['--time=5', '--output=1 %%', '--time=9']);
  expect(sbatch.valueIn(options, 'time')).toBe('9');
  expect(refusal(() => sbatch.checkScript('#!/bin/sh\n#SBATCH --test-only\n', 'job.sh', '/'))).toMatch(/^job.sh:2: /);
});

test.each([
  ['full', 'output-dir-taken'],
  ['full/file/below', 'output-dir-unusable'],
])('an outputDir of %s is refused as %s', async (outputDir, reason) => {
  const { surroundings } = makeProject({ 'full/file': '' });
  await expect(submit({ command: 'true', outputDir }, surroundings)).rejects.toMatchObject({ kind: 'usage', reason });
});
