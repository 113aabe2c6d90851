import { expect, test } from 'vitest';
import { resolveRerun } from '../../../src/config/index.ts';
import { makeProject, refusal, USER_FILE } from './project.ts';

const CLUSTERS = `
  [clusters.alpha]\ntype = "slurm"\nssh = "alpha"\nqueue = "a"\naccount = "lab"\nenv = { SITE = "alpha" }\nmax_parallel = 2
  [clusters.beta]\ntype = "slurm"\nssh = "beta"\nqueue = "b"\ncpus = 4\ntime = "9h"\nprepare = "uv sync --offline"`;
const FILES = {
  [USER_FILE]: CLUSTERS,
  'sortie.toml': `
    [defaults]\nprepare = "uv sync"\nenv = { RATE = 1e-4, SEED = 18446744073709551615 }
    [jobs.a]\ntemplate = "job.sh"\nparams = "p.toml"\nsweep = { x = [1, 2] }\ngpus = 1\nsecrets = "TOKEN"\nnodes = 2
    multi_node.env = { NCCL = "on" }
    on_cluster.alpha = { gpus = "a100:2", memory = "8G" }
    on_cluster.beta = { gpus = "v100:4", max_upload_files = 1_000 }`,
  'job.sh': '#!/bin/sh\n#SBATCH --mem-per-cpu=1G -t {{minutes}} --gres=gpu:8,tmp:1\necho {{x}}',
  'p.toml': 'x = 0\nminutes = 5',
  'uv.lock': '',
};
const REQUEST = { job: 'a', key: 'k', after: ['x'], afterAny: ['y'], from: 'z', sbatch: ['--cpus-per-gpu=2'] };

const asStored = (value) => JSON.parse(JSON.stringify(value));

function submitted(request = {}) {
  const { cluster, spec } = makeProject(FILES, { env: { TOKEN: 'old-secret' } }).resolve({
    ...REQUEST,
    on: 'alpha',
    ...request,
  });
  return asStored({ cluster, spec });
}

/** In a folder that has lost all its files. */
function rerun(stored, changes = {}, clusters = CLUSTERS) {
  const env = { TOKEN: 'new-secret', SORTIE_TIME: '1s', SORTIE_PARAM_MINUTES: '1' };
  return asStored(resolveRerun(makeProject({ [USER_FILE]: clusters }, { env }).load(), stored, changes));
}

test("in place, it is the stored spec with fresh secrets and today's way to the cluster", () => {
  const stored = submitted();
  const { key: _key, after: _after, ...rest } = stored.spec;
  const again = rerun(stored, { on: 'alpha' }, '[clusters.alpha]\ntype = "slurm"\nssh = "moved"\nqueue = "new"');
  expect(again.spec).toEqual(rest);
  expect([again.cluster.ssh, again.secrets]).toEqual(['moved', { TOKEN: 'new-secret' }]);
  expect(rerun(stored, {}, '').cluster).toEqual(stored.cluster);
  expect(JSON.stringify(stored)).not.toContain('old-secret');
});

test('a change also removes the sbatch options that ask for the same', () => {
  const { spec } = rerun(submitted({ on: 'beta' }), { on: 'beta/fast', memory: '2G', cpus: 3, gpus: 0 });
  expect(spec).toMatchObject({ memoryBytes: 2 ** 31, cpus: 3, queue: 'fast', sbatch: [] });
  expect([spec.gpus, spec.command.directives]).toEqual([undefined, ['--gres=tmp:1']]);
});

test('elsewhere, it is what a submission there would have been', () => {
  const { key: _key, after: _after, ...direct } = submitted({ on: 'beta' }).spec;
  const moved = rerun(submitted({ on: 'alpha/urgent' }), { on: 'beta' });
  expect(moved.spec).toEqual({ ...direct, origin: expect.anything() });
  expect(moved.spec).toMatchObject({ queue: 'b', timeSeconds: 300, gpus: { type: 'v100', count: 4 } });
  expect(moved.spec.env).toEqual({ RATE: '1e-4', SEED: '18446744073709551615', NCCL: 'on' });
  expect(moved.spec.prepare).toEqual({ run: 'uv sync --offline', files: ['uv.lock'] });
});

test('changes outlast a further rerun', () => {
  const { spec } = rerun(rerun(submitted(), { cpus: 7 }), { on: 'beta', time: '2h' });
  expect(spec).toMatchObject({ cpus: 7, timeSeconds: 7200, sbatch: [] });
});

test('it goes to one cluster, and needs a folder there if it uploads nothing', () => {
  expect(refusal(() => rerun(submitted(), { on: 'alpha,beta' }))).toContain('one cluster at a time');
  const inPlace = makeProject().adHoc({ sync: 'none' });
  expect(refusal(() => rerun(inPlace, { on: 'beta' }))).toContain('Give [clusters.beta] a workdir');
});
