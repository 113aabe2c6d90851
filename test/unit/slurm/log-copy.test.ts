import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { logCopyWord } from '../../../src/backends/slurm/log-copy.ts';
import { makeProject } from '../config/project.ts';

test.each([
  ['its own folder', {}, 'logs/job-7.out'],
  ["a link's target", { links: { logs: '$SCRATCH/a b' } }, '/scratch/a b/job-7.out'],
  ['nowhere, if the target is unknown', { links: { logs: '$UNSET/a' } }, '/dev/null/job-7.out'],
  ['SBATCH_OUTPUT', { env: { SBATCH_OUTPUT: '/runs/$x_%j' } }, '/runs/$x_7'],
])("a script's log is copied to %s", (_, request, path) => {
  const project = makeProject({ 'job.sh': '#!/bin/sh\n#SBATCH -J job -o logs/%x-%j.out\n' });
  const word = logCopyWord(project.adHoc({ on: 'site', script: 'job.sh', ...request }).spec);
  const env = { SCRATCH: '/scratch', SLURM_JOB_ID: '7' };
  expect(execFileSync('/bin/sh', ['-c', `printf %s ${word}`], { env, encoding: 'utf8' })).toBe(path);
});
