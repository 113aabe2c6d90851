import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeProject } from './config/project.ts';

const SCRIPT = join(import.meta.dirname, '../../scripts/check-imports.mjs');

function check(files: Record<string, string>) {
  const { status, stderr } = spawnSync(process.execPath, [SCRIPT, makeProject(files).root], { encoding: 'utf8' });
  return { status, faults: stderr.split('\n').slice(0, -2) };
}

test('code that keeps the rules passes', () => {
  const files = {
    'cli/main.ts': "import { a } from '../index.ts';\nawait import('../compat/index.ts');",
    'index.ts': "export { a } from './engine/a.ts';",
    'backends/batch/slurm/dialect.ts': "// Slurm\nimport { b } from '../backend.ts';",
    'backends/runai/backend.ts': "// Run:ai\nimport { c } from '../kubernetes/backend.ts';",
    'backends/kubernetes/backend.ts': '// A run aims at one namespace.',
  };
  expect(check(files)).toEqual({ status: 0, faults: [] });
});

test.each([
  ['cli/a.ts', "import { b } from '../config/b.ts';", 'config/b.ts'],
  ['cli/a.ts', "export { b } from '../engine/b.ts';", 'engine/b.ts'],
  ['compat/a.ts', "await import('../load/b.ts');", 'load/b.ts'],
  ['compat/a.ts', "import b from '../runner/b.sh?raw';", 'runner/b.sh'],
  ['errors.ts', "import type { B } from './text/b.ts';", 'text/b.ts'],
  ['text/a.ts', "import { b } from '../system/b.ts';", 'system/b.ts'],
  ['model/a.ts', "import { b } from '../system/b.ts';", 'system/b.ts'],
  ['system/a.ts', "import { b } from '../model/b.ts';", 'model/b.ts'],
  ['engine/a.ts', "import { b } from '../backends/process/b.ts';", 'backends/process/b.ts'],
])('%s may not have: %s', (file, text, target) => {
  expect(check({ [file]: text })).toEqual({ status: 1, faults: [`${file} may not import ${target}.`] });
});

test.each([
  ['backends/kubernetes/a.ts', '\n// As on Run:ai.', 'Run:ai'],
  ['backends/kubernetes/a.ts', '\nconst isRunaiJob = true;', 'Run:ai'],
  ['backends/batch/a.sh', '\necho "$SLURM_JOB_ID"', 'Slurm'],
])('%s may not have: %j', (file, text, name) => {
  expect(check({ [file]: text })).toEqual({ status: 1, faults: [`${file}:2 may not name ${name}.`] });
});

test('a circle is named once, also if it goes through a type', () => {
  const files = {
    'model/a.ts': "import { b } from './b.ts';",
    'model/b.ts': "import { c } from './c.ts';",
    'model/c.ts': "import type { A } from './a.ts';",
  };
  const faults = ['An import circle: model/a.ts -> model/b.ts -> model/c.ts -> model/a.ts.'];
  expect(check(files)).toEqual({ status: 1, faults });
});

test('a new folder needs a rule', () => {
  expect(check({ 'web/a.ts': '' })).toEqual({ status: 1, faults: ['web/a.ts is in no part.'] });
});
