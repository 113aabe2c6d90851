import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { declaredOptions, headerOf } from '../../../src/backends/batch/slurm/header.ts';
import { readsOwnOutput } from '../../../src/backends/batch/slurm/own-output.ts';
import { planSbatch } from '../../../src/backends/batch/slurm/plan.ts';
import { streamFunctions } from '../../../src/backends/batch/slurm/streams.ts';
import { readDirectives } from '../../../src/config/sbatch/directives.ts';
import { makeProject } from '../config/project.ts';

const SITE = '[clusters.site]\ntype = "slurm"\n';

function resolved(directives: string, request = {}) {
  const project = makeProject({ 'job.sh': `#!/bin/sh\n#SBATCH ${directives}\n`, 'sortie.toml': SITE });
  return project.resolve({ on: 'site', script: 'job.sh', ...request });
}

function outputFile(directives: string, variables = {}, request = {}): string {
  const script = `${streamFunctions(resolved(directives, request).spec)}describe_streams; stream_file "$output_pattern"; printf %s "$file"`;
  const env = { PATH: process.env.PATH, SLURM_JOB_ID: '7', SLURM_JOB_NAME: 'a %j', dir: '/job', ...variables };
  return execFileSync('/bin/sh', ['-c', script], { env, encoding: 'utf8' }).replace(/^\/job\/work\/+\.\//, '');
}

const TASK = { SLURM_ARRAY_JOB_ID: '5', SLURM_ARRAY_TASK_ID: '12' };

test.each([
  ['-H', {}, 'slurm-7.out'],
  ['-o %x.%3j.%20j', {}, 'a %j.007.0000000007'],
  ['-o %A_%a_%b_%3b', TASK, '5_12_2_002'],
  ['-o %r-%2r', { SLURM_RESTART_COUNT: '3' }, '3-03'],
  ['-o %r%', {}, '0%'],
  ['-o a\\\\%j\\\\\\\\b', {}, 'a%j\\b'],
  ['-o "$(id) `id`"', {}, '$(id) `id`'],
  ['-o /runs/%j', {}, '/runs/7'],
  ['-o mine', { SBATCH_OUTPUT: 'login-%j' }, 'login-7'],
  ['-o /dev/stdout', {}, ''],
])('%s with %j names the file %j', (directive, variables, file) => {
  expect(outputFile(directive, variables)).toBe(file);
});

test("the job's own SBATCH_OUTPUT beats the login's", () => {
  expect(outputFile('-o mine', { SBATCH_OUTPUT: 'login' }, { env: { SBATCH_OUTPUT: '/$x_%j' } })).toBe('/$x_7');
});

test("a directive's value comes through the header as it is", () => {
  const { spec } = resolved('-H');
  const property = fc.property(fc.string({ unit: fc.constantFrom(...'a= \t"\'\\#$é') }), (value) => {
    const header = headerOf(spec, [`--comment=${value}`]);
    const { directives } = readDirectives(header, { folder: '', env: {}, describe: () => '' });
    expect(directives).toMatchObject([{ name: 'comment', value }]);
  });
  fc.assert(property, { seed: 3 });
});

test('what a flag asks for is no directive, even if the script agrees', () => {
  const options = ['--qos=a', '--partition=p', '--account=lab'];
  const declared = (request) => declaredOptions(resolved('-q a -p p -A lab', request).spec, options);
  expect(declared({})).toEqual(['--job-name=job.sh', ...options]);
  expect(declared({ name: 'x', queue: 'p', sbatch: ['--qos=a'] })).toEqual(['--account=lab']);
});

test("a script that Pyxis starts in a container has the root among the container's mounts", () => {
  const { cluster, spec } = resolved('--container-image=app.sqsh --container-mounts=/data:/data');
  const { words } = planSbatch(cluster, { id: 'job-abc123', cluster, spec });
  expect(words).toContain('--container-mounts=/data:/data,"$root:$root"');
});

test.each([
  ['cp slurm-$SLURM_JOB_ID.out kept', 'slurm-%j.out', false, true],
  ['scontrol show job | grep StdOut', 'logs/%x', false, true],
  ['tail logs/*_*.log', 'logs/%A_%a.log', true, true],
  ['./a.out # no more\n# see slurm-1.out', 'slurm-%j.out', false, false],
  ['cat out; echo >/dev/stderr', 'out', false, false],
  ['cat /all.log', '/all.log', false, false],
  ['cat all.log', 'all.log', true, false],
])('%j writes straight to %s, in a sweep %s: %s', (text, pattern, isSweep, expected) => {
  expect(readsOwnOutput({ text }, pattern, isSweep)).toBe(expected);
});
