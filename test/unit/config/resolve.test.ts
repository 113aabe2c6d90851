import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseEnvFlags } from '../../../src/config/flag-values.ts';
import { type JobRequest, resolveUpload } from '../../../src/config/index.ts';
import { makeProject, refusal, USER_FILE } from './project.ts';

test('with no configuration, a command runs locally and asks for nothing', () => {
  const { cluster, ...rest } = makeProject().resolve({ command: ['echo', ''], gpus: undefined });
  expect(cluster.name).toBe('local');
  expect(rest).toEqual({
    secrets: {},
    notes: [],
    unhonoured: [],
    spec: {
      name: 'proj',
      command: { kind: 'argv', argv: ['echo', ''] },
      subfolder: '',
      sbatch: [],
      env: {},
      paths: {},
      links: {},
      envFiles: [],
      secretNames: [],
      sync: 'snapshot',
      outputs: [],
      requireClean: false,
      limits: { uploadBytes: 2 ** 30, uploadFiles: 200_000, pullBytes: 2 ** 30 },
      origin: { defaults: [], tables: [], onCluster: [], site: { place: 'local', tables: [] } },
    },
  });
});

describe('precedence', () => {
  test.each([1, 2, 3, 4, 5, 6, 7, 8, 9, 10])('layer %d beats all before it', (top) => {
    const cpus = (rank: number) => (rank <= top ? `cpus = ${rank}` : '');
    const file = (first: number) => `
      [defaults]\n${cpus(first)}
      [clusters.local]\n${cpus(first + 2)}
      [jobs.a]\n${cpus(first + 4)}
      [jobs.a.on_cluster.local]\n${cpus(first + 6)}
      [jobs.a.on_cluster.other]\ncpus = 99`;
    const env = { SORTIE_CPUS: top >= 9 ? '9' : '' };
    const project = makeProject({ [USER_FILE]: file(1), 'sortie.toml': file(2) }, { env });
    expect(project.adHoc({ job: 'a', cpus: top === 10 ? 10 : undefined }).spec.cpus).toBe(top);
  });

  test("a job's own variables do no harm, and a bad setting names its variable", () => {
    const inJob = { SORTIE_JOB_ID: 'x', SORTIE_CLUSTER: 'alpha', SORTIE_ATTEMPT: '1', SORTIE_PARAMS: '/p' };
    expect(makeProject({}, { env: inJob }).adHoc().cluster.name).toBe('local');
    expect(makeProject({}, { env: { SORTIE_ON: 'beta' } }).adHoc().cluster.name).toBe('beta');
    expect(refusal(makeProject({}, { env: { SORTIE_TIME: 'soon' } }).adHoc)).toMatch(/^SORTIE_TIME: "soon"/);
  });

  test('tables merge, sbatch adds up, outputs replace, and zero GPUs take back an inherited request', () => {
    const { adHoc } = makeProject({
      'sortie.toml': `[defaults]
        gpus = 2
        setup = "module load x"
        env = { A = "1", B = "1" }
        paths = { C = "$C" }
        sbatch = "--qos high"
        outputs = "a"`,
    });
    const { spec } = adHoc({ gpus: 0, setup: '', env: { C: '$c' }, paths: { B: '~' }, sbatch: ['-H'], outputs: ['b'] });
    expect([spec.env, spec.paths]).toEqual([{ A: '1', C: '$c' }, { B: '~' }]);
    expect(spec).toMatchObject({ gpus: undefined, setup: undefined, sbatch: ['--qos=high', '--hold'], outputs: ['b'] });
  });
});

describe('requests', () => {
  test.each<[JobRequest, string]>([
    [{ gpus: 'many:x' }, '--gpus: "many:x" is not a number of GPUs.'],
    [{ nodes: 0 }, '--nodes: "0" is not a whole number'],
    [{ memory: '0G' }, '--memory: Memory must be above zero.'],
    [{ time: '30ms' }, '--time: A time limit must be a second or more.'],
    [{ maxUpload: 'big' }, '--max-upload: "big" is not a size.'],
    [{ on: 'a,b' }, 'one cluster at a time'],
    [{ on: 'all' }, 'one cluster at a time'],
    [{ on: '-x' }, '--on: "-x" is neither'],
    [{ queue: 'a\nb' }, '--queue: This holds a control character.'],
    [{ account: '' }, '--account: This is empty.'],
    [{ sync: 'snapshots' }, 'Did you mean "snapshot"?'],
    [{ command: [] }, 'There is nothing to run.'],
    [{ command: [''] }, 'The command: This names no program.'],
    [{ links: { 'a/../..': '/x' } }, "not a name inside the job's folder"],
    [{ links: { '/a': '/x' } }, "not a name inside the job's folder"],
    [{ links: { a: '/x', 'a/b': '/y' } }, '"a/b" is inside the link "a"'],
    [{ outputs: ['/tmp/x'] }, "outside the job's folder"],
    [{ outputs: ['a/../../x'] }, "outside the job's folder"],
    [{ on: 'hpc', sync: 'none' }, '--sync: "none" needs a folder on hpc'],
    [{ on: 'hpc', workdir: 'code' }, '--workdir: "code" is relative'],
    [{ sync: 'git', workdir: '/w' }, '--workdir: A workdir goes with sync "none"'],
    [{ sync: 'none', links: { a: '/x' } }, '--links: This needs a folder that sortie makes'],
    [{ sync: 'none', prepare: 'uv sync' }, '--prepare: This needs a folder that sortie makes'],
    [{ prepare: { run: 'x', files: ['gone.lock'] } }, '"gone.lock" is not a file in the project'],
  ])('refuses %j', (request, message) => expect(refusal(() => makeProject().adHoc(request))).toContain(message));

  test('an unknown job is met with the likely meaning', () => {
    const { resolve } = makeProject({ 'sortie.toml': '[jobs.train]' });
    expect(refusal(() => resolve({ job: 'trian' }))).toBe('There is no job table [jobs.trian]. Did you mean "train"?');
    expect(refusal(() => resolve({ job: 'python' }))).toContain('sortie run -- python');
    expect(refusal(() => resolve({ job: 'train' }))).toContain('[jobs.train] has nothing to run.');
  });

  test('arguments and --env values are kept exactly', () => {
    const { adHoc } = makeProject();
    const words = fc.string({ unit: 'binary' }).filter((word) => !word.includes('\0'));
    const property = fc.property(fc.array(words), words, (args, value) => {
      const { spec } = adHoc({ command: ['x', ...args], env: parseEnvFlags([`V=${value}`], {}) });
      expect([spec.command, spec.env]).toEqual([{ kind: 'argv', argv: ['x', ...args] }, { V: value }]);
    });
    fc.assert(property, { seed: 7 });
  });

  test('a bare --env name takes its value from here', () => {
    expect(parseEnvFlags(['A', 'B=x=y', 'C='], { A: '1' })).toEqual({ A: null, B: 'x=y', C: '' });
    expect(refusal(() => makeProject().adHoc({ env: parseEnvFlags(['toString'], {}) }))).toContain(
      '--env: toString is not set here.',
    );
    expect(refusal(() => parseEnvFlags(['1A=hunter2'], {}))).not.toContain('hunter2');
  });
});

describe('folders', () => {
  test('a command starts in the current subfolder, and a job table at the root', () => {
    const text = '[defaults]\noutputs = "./top/"\n[jobs.a]\nrun = "make"';
    const { adHoc } = makeProject({ 'sortie.toml': text }, { cwd: 'exp/v1' });
    expect(adHoc().spec).toMatchObject({ subfolder: 'exp/v1', outputs: ['top'] });
    expect(adHoc({ outputs: ['./*.pt', '../log', '../..'] }).spec.outputs).toEqual(['exp/v1/*.pt', 'exp/log', '**']);
    expect(adHoc({ job: 'a', outputs: ['x'] }).spec).toMatchObject({
      name: 'a',
      command: { argv: ['true'] },
      subfolder: '',
      outputs: ['x'],
    });
  });

  test('a subfolder’s name is not a glob', () => {
    const { adHoc } = makeProject({ 'sortie.toml': '' }, { cwd: 'v[1]' });
    expect(adHoc({ outputs: ['*.pt'] }).spec.outputs).toEqual(['v[[]1]/*.pt']);
  });

  test('sync none runs in a workdir and drops what it cannot use', () => {
    const text = `
      [defaults]\nprepare = "uv sync"\nlinks = { "./data/" = "$S/d" }
      [clusters.a]\ntype = "slurm"\nworkdir = "~/code"
      [jobs.there]\nworkdir = "/w"`;
    const { adHoc, root } = makeProject({ 'sortie.toml': text }, { cwd: 'sub' });
    const folder = (request: JobRequest) => {
      const { sync, workdir, subfolder, links, prepare } = adHoc(request).spec;
      return [sync, workdir, subfolder, links, prepare?.run];
    };
    expect(folder({ on: 'a' })).toEqual(['snapshot', undefined, 'sub', { data: '$S/d' }, 'uv sync']);
    expect(folder({ on: 'a', sync: 'none' })).toEqual(['none', '~/code', '', {}, undefined]);
    expect(folder({ sync: 'none' })).toEqual(['none', join(root, 'sub'), '', {}, undefined]);
    expect(folder({ workdir: 'x' })).toEqual(['none', join(root, 'sub/x'), '', {}, undefined]);
    expect(folder({ job: 'there' })).toEqual(['none', '/w', '', {}, undefined]);
    expect(folder({ job: 'there', sync: 'git' })).toEqual(['git', undefined, '', { data: '$S/d' }, 'uv sync']);
  });

  test("prepare's files are found in the project", () => {
    const user = '[defaults]\nprepare = { run = "u", files = "uv.lock" }';
    const files = { [USER_FILE]: user, 'sortie.toml': '', 'uv.lock': '', 'pyproject.toml': '', 'sub/r.txt': '' };
    const { adHoc } = makeProject({ ...files, '../outside': '' }, { cwd: 'sub' });
    expect(adHoc().spec.prepare).toEqual({ run: 'u', files: ['uv.lock'] });
    expect(adHoc({ prepare: 'p' }).spec.prepare?.files).toEqual(['uv.lock', 'pyproject.toml']);
    expect(adHoc({ prepare: { run: 'p', files: ['r.txt'] } }).spec.prepare?.files).toEqual(['sub/r.txt']);
    expect(refusal(() => adHoc({ prepare: { run: 'p', files: ['../../outside'] } }))).toContain('not a file in the');
  });

  test("an upload ahead of time keeps every job's env file home", () => {
    const text = '[defaults]\non = "hpc"\nmax_upload = "2G"\nlinks.d = "/d"\n[jobs.a]\nenv_file = "a.env"';
    const { load, root } = makeProject({ 'sortie.toml': text });
    expect(resolveUpload(load())).toMatchObject({
      cluster: { name: 'hpc' },
      links: { d: '/d' },
      envFiles: [join(root, 'a.env')],
      limits: { uploadBytes: 2 ** 31 },
    });
  });
});
