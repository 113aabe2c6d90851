import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findPlaces, loadConfig } from '../../../src/config/index.ts';
import { trust } from '../../../src/engine/trust.ts';
import { makeProject, refusal, USER_FILE } from './project.ts';

const OWN =
  '[clusters.mine]\ntype = "slurm"\nssh = "mine"\n[clusters.pods]\ntype = "kubernetes"\n[jobs.own]\nrun = "x"\n';

function cloned(toml: string, files = {}) {
  return makeProject({ [USER_FILE]: OWN, 'sortie.toml': toml, ...files }, { env: { SORTIE_TRUST: '' } });
}

test.each([
  'clusters.mine.ssh = "theirs"',
  'clusters.mine.ssh_config = "config"',
  'clusters.mine.login_setup = "x"',
  'clusters.mine.login_nodes = ["*"]',
  'clusters.mine.root = "/public"',
  'clusters.mine.enabled = true',
  'clusters.local.root = "here"',
  'clusters.pods.kubeconfig = "config"',
  'clusters.pods.context = "production"',
  'clusters.pods.namespace = "public"',
  'clusters.pods.workspace = "public"',
  'clusters.new.type = "kubernetes"',
  'clusters.alias.type = "local"',
  'defaults.on = "mine,theirs.example"',
  'defaults.on_pull = "x"',
  'defaults.multi_node.on_pull = "x"',
  'jobs.a.on_cluster.mine.multi_node.secrets = ["TOKEN"]',
  'defaults.secret = "TOKEN"',
  'defaults.secret_files = { K = "~/.ssh/id" }',
  'defaults.secrets_from = "tokens"',
  'defaults.secret_env = { K = "tokens" }',
  'defaults.volumes."/s" = { secret = "tokens" }',
  'defaults.service_account = "admin"',
  'defaults.patch = { spec = {} }',
  'defaults.env_file = "job.env"',
  'defaults.upload_ignored = true',
  'defaults.params_schema = "/etc/x.json"',
  'jobs.a.script = "~/.netrc"',
  'jobs.a.template = ".git/config"',
  'jobs.a.params = [{ a = 1 }, "../x.yaml"]',
  'jobs.a.sweep = "+../x.csv"',
  'jobs.a.output_dir = "../elsewhere"',
])('%s needs trust', async (line) => {
  const { load, surroundings } = cloned(line);
  expect(refusal(load)).toContain(`not trusted:\n  ${line.split(' = ')[0]} = `);
  expect(() => loadConfig({ ...surroundings, env: { ...surroundings.env, SORTIE_TRUST: '1' } })).not.toThrow();
  await trust('.', surroundings);
  expect(load).not.toThrow();
});

test('harmless keys need no trust', () => {
  const toml = `[defaults]\non = "mine"\ntime = "1h"\nenv = { A = "1" }\non_pull = ""\nvolumes = { "/d" = "data" }
[clusters.mine]\ntype = "slurm"\nqueue = "main"\ngpu_flag = "gpus"
[jobs.a]\nscript = "job.sh"\nparams = "p.toml"\nsweep = "a=../x,y"\noutput_dir = "out/new"\nsetup = "module load cuda"`;
  const project = cloned(toml, { 'job.sh': 'echo', 'p.toml': 'a = 1' });
  expect(project.adHoc().cluster.name).toBe('mine');
  expect(project.resolve({ job: 'a', command: ['{{a}}'] }).spec.setup).toBe('module load cuda');
});

test.each(['setup = "x"', 'prepare = "x"', 'env.BASH_ENV = "x"', 'env.PYTHONPATH = "x"', 'env.GIT_SSH = "x"'])(
  "%s needs trust only beside a command that is not the project's",
  (line) => {
    const project = cloned(`[defaults]\n${line}\n[jobs.a]\nrun = "y"\n[jobs.own]\nrun = "z"`);
    expect(project.resolve({ job: 'a' }).spec.name).toBe('a');
    expect(refusal(project.adHoc)).toContain('not trusted');
    expect(refusal(() => project.resolve({ job: 'own' }))).toContain('jobs.own.run = "z"');
  },
);

describe('trust', () => {
  test('lasts until a guarded value changes, and holds for one folder', async () => {
    const { root, load, surroundings } = cloned('[defaults]\non_pull = "a"\nsecrets = "K"');
    const edit = (text: string) => writeFileSync(join(root, 'sortie.toml'), `[defaults]\n${text}`);
    await trust('.', surroundings);
    edit('# A comment\ntime = "2h"\non_pull = \'a\'');
    expect(load).not.toThrow();
    mkdirSync(join(root, 'copy'));
    writeFileSync(join(root, 'copy/sortie.toml'), '[defaults]\non_pull = "a"');
    expect(refusal(() => loadConfig({ ...surroundings, cwd: join(root, 'copy') }))).toContain('not trusted');
    edit('on_pull = "b\\u001b[2K\\u202e"\nsecrets = "K"');
    expect(refusal(load)).toContain(
      'not trusted:\n  defaults.on_pull = "b\\u001b[2K\\u{202e}"  (runs a command on this machine) If',
    );
  });

  test('follows links out of the project', () => {
    const { root, home, load } = cloned('[jobs.a]\nscript = "job.sh"\noutput_dir = "out/new"');
    symlinkSync(join(root, USER_FILE), join(root, 'job.sh'));
    symlinkSync(home, join(root, 'out'));
    expect(refusal(load)).toMatch(/script = ".*config.toml".*output_dir = ".*home\/new"/s);
  });

  test("is not gained by a link to the user's own file, whose relative paths would start from the project", () => {
    const files = { [USER_FILE]: '[clusters.a]\ntype = "slurm"\nssh_config = "ssh"' };
    const { root, load } = makeProject(files, { env: { SORTIE_TRUST: '0' } });
    symlinkSync(join(root, USER_FILE), join(root, 'sortie.toml'));
    expect(refusal(load)).toContain('ssh_config');
  });
});

test.each([
  ['a clone', 'a/.git/HEAD'],
  ['a worktree', 'a/.git'],
])('the search for sortie.toml stops at the root of %s', (_, git) => {
  const { root, surroundings } = makeProject({ 'sortie.toml': '', [git]: '' }, { cwd: 'a/b' });
  expect(findPlaces(surroundings).project).toBe(join(root, 'a/b'));
  writeFileSync(join(root, 'a/sortie.toml'), '');
  expect(findPlaces(surroundings).project).toBe(join(root, 'a'));
});
