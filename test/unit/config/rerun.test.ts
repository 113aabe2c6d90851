import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resolveRerun } from '../../../src/config/index.ts';
import { paramsJson } from '../../../src/model/params.ts';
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
function rerun(stored, changes = {}, clusters = CLUSTERS, choices = {}) {
  const env = { TOKEN: 'new-secret', SORTIE_TIME: '1s', SORTIE_PARAM_MINUTES: '1' };
  return asStored(resolveRerun(makeProject({ [USER_FILE]: clusters }, { env }).load(), stored, changes, choices));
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

test("in place, the cluster's table is as it was, with the keys that had no effect then", () => {
  const table = '[clusters.alpha]\ntype = "slurm"\nmax_attempts = 3\nmulti_node.env = { NCCL = "on" }';
  const stored = asStored(makeProject({ [USER_FILE]: table }).adHoc({ on: 'alpha' }));
  const { spec } = rerun(stored, { requeue: true, nodes: 2 });
  expect([spec.requeue.mostAttempts, spec.env, spec.queue]).toEqual([3, { NCCL: 'on' }, undefined]);
});

test("a place's queue lasts until a flag or another place replaces it", () => {
  const urgent = submitted({ on: 'alpha/urgent' });
  const queueAfter = (...rounds) => rounds.reduce((stored, changes) => rerun(stored, changes), urgent).spec.queue;
  expect([queueAfter({}, { on: 'alpha' }), queueAfter({ queue: 'x' }, {})]).toEqual(['urgent', 'x']);
  expect(queueAfter({ queue: 'x' }, { on: 'alpha/y' }, {})).toBe('y');
});

test("a parameter fills a template's directives again, and words after -- are its arguments", () => {
  const { spec, notes } = rerun(submitted(), { set: ['minutes=9'], command: ['--fast'] });
  expect([spec.timeSeconds, spec.command.args, notes]).toEqual([540, ['--fast'], [expect.stringContaining('job.sh')]]);
  expect(rerun({ cluster: submitted().cluster, spec }, { on: 'beta' }).spec.timeSeconds).toBe(540);
});

test('a parameter reaches the values that refer to it', () => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: OmegaConf's references.
  const { adHoc } = makeProject({ 'p.yaml': 'lr: 1\nseed: 0\ndir: out/${lr}/${seed}' });
  const stored = asStored(adHoc({ params: ['p.yaml'], sweep: ['seed=1,2'], set: ['lr=2'] }));
  const { spec } = rerun(stored, { set: ['lr=3'] }, '', { tasks: [1], keepsIndices: true });
  expect([spec.sweep.only, JSON.parse(paramsJson(spec, 1))]).toEqual(['1', { lr: 3, seed: 2, dir: 'out/3/2' }]);
  expect(spec.params.changed).toContainEqual({ key: 'lr', to: '3' });
});

test("Hydra's arguments are written anew, at their mark", () => {
  const command = 'fit {{overrides}} | tee log';
  const stored = asStored(makeProject().adHoc({ command, hydra: true, set: ['+a=1'] }));
  const again = rerun(stored, { set: ['b=2'] });
  expect(again.spec.command.line).toBe('fit +a={{a|hydra}} b={{b|hydra}} | tee log');
  expect(rerun(again, { command: ['test'] }).spec.command.argv).toEqual(['test', '+a={{a|hydra}}', 'b={{b|hydra}}']);
});

test('new points never take the place of chosen tasks, or of those that get their folders by index', () => {
  const stored = asStored(makeProject().adHoc({ sweep: ['x=1,2,3'] }));
  const points = (changes, choices) =>
    rerun(stored, changes, '', choices).spec.sweep?.axes.map(({ rows }) => rows.flat());
  expect(points({ sweep: ['y=8,9'] }, { tasks: [0, 2] })).toEqual([
    ['1', '3'],
    ['8', '9'],
  ]);
  expect(points({ sweep: ['x=8,9'] }, { tasks: [2], keepsIndices: true })).toEqual([['8', '9']]);
  for (const changes of [{ set: ['x=5'] }, { sweep: ['x=5,6'] }, { samples: 1 }]) {
    expect(refusal(() => points(changes, { tasks: [0, 2] }))).toContain('would replace the chosen tasks');
    expect(refusal(() => points(changes, { tasks: [0], boundTo: 'a' }))).toContain('would change the points');
  }
});

test("an env file that has lost a name is refused, and a new command needs trust in the project's setup", () => {
  const project = makeProject({ 'sortie.toml': '', 'a.env': 'A=1' });
  const stored = project.adHoc({ envFile: ['a.env'] });
  writeFileSync(join(project.root, 'a.env'), 'B=1');
  expect(refusal(() => resolveRerun(project.load(), stored, {}))).toContain('a.env no longer sets A');

  const cloned = makeProject(
    { 'sortie.toml': '[jobs.a]\nrun = "true"\nsetup = "x"\n[defaults]\nsetup = "y"' },
    { env: { SORTIE_TRUST: '' } },
  );
  const own = cloned.resolve({ job: 'a' });
  expect(resolveRerun(cloned.load(), own, { time: '1h' }).spec.setup).toBe('x');
  expect(refusal(() => resolveRerun(cloned.load(), own, { command: ['id'] }))).toContain('sortie trust');
});
