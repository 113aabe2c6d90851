import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findPlaces, isConfigured, resolveCluster } from '../../../src/config/index.ts';
import { JOB_KEYS } from '../../../src/config/job-keys.ts';
import { makeProject, refusal, SAVED_AS, USER_FILE } from './project.ts';

describe('places', () => {
  test('the project is the real folder of the nearest sortie.toml, which is not read', () => {
    const { root, home } = makeProject({ 'sortie.toml': '', 'a/sortie.toml': 'broken', 'a/b/file': '' });
    symlinkSync(join(root, 'a/b'), join(root, 'shortcut'));
    expect(findPlaces({ cwd: join(root, 'shortcut'), env: { HOME: home, XDG_STATE_HOME: 'relative' } })).toEqual({
      cwd: join(root, 'a/b'),
      project: join(root, 'a'),
      home: join(home, '.local/state/sortie'),
      userFile: join(home, '.config/sortie/config.toml'),
    });
  });

  test("sortie's variables beat XDG's", () => {
    const { root } = makeProject();
    const xdg = { HOME: '/h', XDG_STATE_HOME: '/s', XDG_CONFIG_HOME: '/c' };
    expect(findPlaces({ cwd: root, env: xdg })).toMatchObject({ home: '/s/sortie', userFile: '/c/sortie/config.toml' });
    expect(findPlaces({ cwd: root, env: { ...xdg, SORTIE_HOME: 'state', SORTIE_CONFIG: '~/c.toml' } })).toMatchObject({
      project: root,
      home: join(root, 'state'),
      userFile: '/h/c.toml',
    });
  });
});

describe('files', () => {
  test.each(Object.entries(SAVED_AS))('saved as %s', (_, save) => {
    const project = makeProject({ 'sortie.toml': save('[jobs.a]\nrun = """\necho é\necho 2"""\n') });
    expect(project.resolve({ job: 'a' }).spec.command).toEqual({ kind: 'shell', line: 'echo é\necho 2' });
  });

  test('a file that cannot be read says why', () => {
    expect(refusal(makeProject({ 'sortie.toml/x': '' }).load)).toContain('sortie.toml: it is a folder');
    expect(refusal(makeProject({ 'sortie.toml': '#'.repeat(2e6) }).load)).toContain('larger than 1 MiB');
    expect(refusal(makeProject({}, { env: { SORTIE_CONFIG: 'no.toml' } }).load)).toContain('no.toml, which does not');
  });

  test('a file that is both the user’s and the project’s is read once', () => {
    const project = makeProject({ 'sortie.toml': '' }, { env: { SORTIE_CONFIG: 'sortie.toml' } });
    expect(project.load().files).toEqual([join(project.root, 'sortie.toml')]);
  });

  test.each([
    ['[defaults]\n\ngpu = 1', 'sortie.toml:3: defaults.gpu: Unknown key. Did you mean "gpus"?'],
    ['[defaults]\npartition = "a"', ':2: defaults.partition: Unknown key. Did you mean "queue"?'],
    ['[cluster.a]', ':1: cluster: Unknown key. Did you mean "clusters"?'],
    [
      '[jobs."a.b"]\nrun = """\ntmie = 1\n"""\n# tmie\n"tmie" = 1',
      ':6: jobs.a.b.tmie: Unknown key. Did you mean "time"?',
    ],
    ['[jobs.a]\nrun = [\n"]", # ]\n]\non_cluster.b = { node = 1 }', ':5: jobs.a.on_cluster.b.node: Unknown key.'],
    [
      '[clusters.a]\ntype = "slurm"\nssh_conifg = "x"',
      ':3: clusters.a.ssh_conifg: Unknown key. Did you mean "ssh_config"?',
    ],
    ['[clusters.local]\nssh = "x"', ':2: clusters.local.ssh: Unknown key.'],
    ['[defaults]\n__proto__ = 1', ':2: defaults.__proto__: Unknown key.'],
    ['gpus = 1', ':1: gpus: This key is outside any table.'],
    ['[defaults]\nrun = "x"', ':2: defaults.run: This key cannot stand here.'],
    ['[[jobs.a]]\nrun = "x"', ':1: jobs.a: This must be a table.'],
    ['[defaults]\ntime = 4h', 'sortie.toml:2: This is not valid TOML'],
    ['[defaults]\ntime = “4h”', 'curly quotes'],
    ['[defaults]\ntime = 60', ':2: defaults.time: "60" has no unit.'],
    ['[defaults]\nmemory = 16', ':2: defaults.memory: "16" has no unit. Write 16G or 16M.'],
    ['[defaults]\nnodes = 1.5', '"1.5" is not a whole number'],
    ['[defaults.env]\nA = 1\n"B-C" = 2', ':3: defaults.env.B-C: "B-C" is not a variable name.'],
    ['[defaults.env]\nA = [1]', ':2: defaults.env.A: This must be text.'],
    ['[defaults.env]\nA = "\\u0000"', 'NUL'],
    ['[clusters.a]\nssh = "a"', ':1: clusters.a: This cluster has no type.'],
    ['[clusters.local]\ntype = "slurm"', '"slurm" is not a choice here.'],
    ['[clusters.all]\ntype = "slurm"', 'cannot have this name'],
    ['[clusters.a]\ntype = "slurm"\nssh = "-p 22 a"', ':3: clusters.a.ssh: "-p 22 a" is not an ssh alias'],
    ['[clusters.a]\ntype = "slurm"\nroot = "runs"', ':3: clusters.a.root: "runs" is relative'],
  ])('refuses %j', (text, message) => expect(refusal(makeProject({ 'sortie.toml': text }).load)).toContain(message));

  test('a syntax error quotes no line', () => {
    expect(refusal(makeProject({ 'sortie.toml': '[defaults]\nenv.T = hunter2' }).load)).not.toContain('hunter2');
  });

  test('unquoted values arrive as written', () => {
    const env = { A: '1e-4', B: '1.0', C: '9223372036854775807', D: 'true', E: '0x1F', F: '2024-01-02', G: '1_000' };
    const pairs = Object.entries(env).map(([name, value]) => `${name} = ${value}`);
    const text = `[jobs.a]\nrun = ["x", 3e-4 ,1.50]\ntime = 04:00:00 # hours\naccount = 123\nenv = {${pairs.join(',')}}`;
    expect(makeProject({ 'sortie.toml': text }).resolve({ job: 'a' }).spec).toMatchObject({
      env,
      command: { argv: ['x', '3e-4', '1.50'] },
      timeSeconds: 14_400,
      account: '123',
    });
  });

  test('a very long value is read', () => {
    const long = 'x'.repeat(900_000);
    expect(makeProject({ 'sortie.toml': `[defaults]\nenv.A = "${long}"` }).adHoc().spec.env.A).toBe(long);
  });
});

describe('clusters', () => {
  test('local needs no table, and any other name is an ssh alias', () => {
    const config = makeProject().load();
    const root = join(config.home, 'local');
    expect(resolveCluster(config, 'local')).toEqual({ type: 'local', name: 'local', root, pollSeconds: 1 });
    expect(resolveCluster(config, 'ada@hpc.example')).toEqual({
      type: 'slurm',
      name: 'ada@hpc.example',
      ssh: 'ada@hpc.example',
      root: '~/.sortie',
      pollSeconds: 10,
      loginNodes: [],
      gpuFlag: 'gres',
      gpuTypes: {},
      memoryFlag: 'mem',
      diskLagSeconds: 60,
    });
    expect([isConfigured(config, 'local'), isConfigured(config, 'constructor')]).toEqual([true, false]);
  });

  test.each(['', '-v', 'a@-b', 'a b', 'a;b', '$(a)', 'a/b', 'host:22', 'a\n'])('%j is no host', (name) => {
    expect(refusal(() => resolveCluster(makeProject().load(), name))).toContain('neither a configured cluster');
  });

  test('tables of both files merge key by key', () => {
    const { load, home } = makeProject({
      [USER_FILE]: '[clusters.a]\ntype = "slurm"\nssh_config = "ssh"\npoll = "1m"\ngpu_types = { H100 = "NV_H100" }',
      'sortie.toml': '[clusters.a]\npoll = "200ms"\ndisk_lag = 0\nlogin_nodes = "login*"\ngpu_types.a100 = "A"',
    });
    expect(resolveCluster(load(), 'a')).toMatchObject({
      ssh: undefined,
      sshConfig: join(home, '.config/sortie/ssh'),
      pollSeconds: 0.2,
      diskLagSeconds: 0,
      loginNodes: ['login*'],
      gpuTypes: { h100: 'NV_H100', a100: 'A' },
    });
  });
});

describe('the manual', () => {
  const page = (name) => readFileSync(new URL(`../../../docs/${name}.md`, import.meta.url), 'utf8');
  const manual = page('configuration');

  test('has a row for every job key', () => {
    const firstCells = (manual + page('kubernetes') + page('runai')).match(/^\|[^|]*/gm).join();
    expect(Object.keys(JOB_KEYS).filter((key) => !firstCells.includes(`\`${key}\``))).toEqual([]);
  });

  test('opens with an example that works', () => {
    const project = makeProject({ 'sortie.toml': /```toml\n(.*?)```/s.exec(manual)?.[1] ?? '' });
    expect(project.resolve({ job: 'train', on: 'alpha' }).spec.gpus).toEqual({ type: 'a100', count: 4 });
  });
});
