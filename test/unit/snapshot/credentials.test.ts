import { generateKeyPairSync } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { pathsIn } from '../../support/tree.ts';
import { Project } from './project.ts';

const { privateKey, publicKey } = generateKeyPairSync('ed25519');
const PRIVATE = privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
const PUBLIC = publicKey.export({ type: 'spki', format: 'pem' }).toString();

const TOKEN = `hf_${'a'.repeat(34)}`;
const OC_TOKEN = `sha256~${'a'.repeat(43)}`;

const named = (names: string) => Object.fromEntries(names.split(/\s+/).map((name) => [name, 'x']));
const SECRET = {
  ...named(`.env .env.local conf/.env.production conf/prod.env .envrc id_rsa keys/id_ed25519_work .ssh/config .netrc
    token.txt .comet.config .aws/credentials conf/.aws/sso/cache/a.json .kube/config kubeconfig kubeconfig-lab.yaml .docker/config.json .npmrc .pypirc
    .git-credentials .config/gcloud/credentials.db .hf_token wandb_api_key.txt kaggle.json conf/server.key tls.pem a.p12`),
  deploy: PRIVATE,
  'conf/both.pem': PUBLIC + PRIVATE,
  'conf/lab-4f2a.json': JSON.stringify({ type: 'service_account', private_key: PRIVATE }),
  'conf/lab.yaml': 'apiVersion: v1\nkind: Config\nusers:\n- name: ada\n  user:\n    token: abc\n',
  'pull.json': '{"auths": {"registry.example": {"auth": "YTpi"}}}',
  'mine.txt': `hf_${'a'.repeat(34)}\n`,
  ...Object.fromEntries(
    ['secrets.sh', '.secrets', 'conf/tokens.txt', 'mine.sh'].map((name) => [
      name,
      `# Mine\nexport HF_TOKEN=${TOKEN}\n`,
    ]),
  ),
  'secrets.py': `import os\nHF_TOKEN = '${TOKEN}'\n`,
  'api_keys.sh': `export WANDB_API_KEY=${'a1'.repeat(20)}\n`,
  // What a workbench's home folder has.
  ...named(`.ash_history .bash_history-00123.tmp .local/share/fish/fish_history .ipython/profile_default/history.sqlite
    .local/share/jupyter/runtime/jpserver-1.json .config/code-server/config.yaml`),
  token: `${OC_TOKEN}\n`,
  bearer: 'eyJhbGciOiJub25lIn0.eyJzdWIiOiJhZGEifQ.made-up\n',
  'login.sh': `#!/bin/sh\noc login --token=${OC_TOKEN} --server=https://api.example:6443\n`,
  '.bashrc': `alias l=ls\nexport HF_TOKEN=${TOKEN}\n`,
  '.gitconfig': '[url "https://ada:made-up@example.org/"]\n\tinsteadOf = https://example.org/\n',
};
const HARMLESS = {
  ...named(`.env.example .env.local.template conf/sample.env.dist id_rsa.pub .docker/Dockerfile credentials.py tokens.txt
    tokenizer.json environment.yml secrets.example.yaml src/credentials/load.py`),
  'env.sh': 'export HF_TOKEN=$(cat ~/.token)\nexport HF_HOME=/scratch/hf_cache\n',
  'auth.py': 'HF_TOKEN = hf_token_from_the_environment()\n',
  'enter.sh': 'oc login --token="$(cat ~/token)"\n',
  '.profile': 'export PATH=$HOME/bin:$PATH\n',
  '.config/git/config': '[user]\n\tname = Ada\n',
  'conf/ca.pem': PUBLIC,
  'test_keys.py': `KEY = """\n${PRIVATE}"""`,
  'job.yaml': 'apiVersion: v1\nkind: ConfigMap\ndata:\n  token: abc\n',
};
const sorted = (files: object) => Object.keys(files).sort();

describe.each(['in git', 'outside git'])('untracked credentials %s', (place) => {
  const create = (files: Record<string, string>) =>
    place === 'in git' ? new Project(files).init() : new Project(files);
  const sent = async (project: Project, request = {}) =>
    pathsIn(project.unpack(await project.take(request))).filter((path) => !path.endsWith('ignore'));

  test('stay home, and one line says so', async () => {
    const project = create({ ...SECRET, ...HARMLESS });
    expect(await sent(project)).toEqual(sorted(HARMLESS));
    expect(project.notes).toEqual([
      expect.stringMatching(/^Credentials stay home: \.ash_history, \.aws\/credentials, .* more\. .*!NAME/),
    ]);
  });

  test.each(['!*', '!conf/', '!**/*.json\n!conf/*\n!/.*'])('are not sent by %j', async (patterns) => {
    const project = create({ ...SECRET, ...HARMLESS, '.gitignore': 'conf/lab*\n.env', '.sortieignore': patterns });
    expect(await sent(project)).toEqual(sorted(HARMLESS));
  });

  test('are not sent with the ignored files', async () => {
    const project = create({ ...SECRET, ...HARMLESS, '.gitignore': 'conf\n.*\n!.gitignore' });
    expect(await sent(project, { withIgnored: true })).toEqual(sorted(HARMLESS));
  });

  test.each([
    ['!.env.local\n!*', ['.env.local']],
    ['!/deploy\n!id_rsa', ['deploy', 'id_rsa']],
    ['!*.key', ['conf/server.key']],
    ['!/.aws/', ['.aws/credentials']],
    ['!.kube/*', ['.kube/config']],
  ])('travel when %j names them', async (patterns, paths) => {
    expect(await sent(create({ ...SECRET, '.sortieignore': patterns }))).toEqual(paths);
  });

  test('leave every pack once they are no longer named', async () => {
    const project = create({ deploy: PRIVATE, code: 'x'.repeat(100_000), '.sortieignore': '!deploy' });
    await project.take();
    const later = await project.write({ '.sortieignore': '' }).take();
    for (const pack of later.packs)
      expect(pathsIn(project.unpack({ ...later, packs: [pack] }))).not.toContain('deploy');
  });

  test('are found among many files that were sent before', async () => {
    const many = Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`a${at}.json`, ' '.repeat(50)]));
    const project = create({ ...many, 'z.txt': ' '.repeat(50) });
    await project.take();
    expect(await sent(project.write({ 'z.txt': PRIVATE }))).toEqual(sorted(many));
  });
});

test.each([false, true])('what git tracks travels, but for .env (ignored files: %s)', async (withIgnored) => {
  const project = new Project({ '.env': '', '.env.test': '', 'test/key.pem': PRIVATE }).commit().write({ id_rsa: '' });
  expect(await project.chosen({ withIgnored })).toEqual(['.env.test', 'test/key.pem']);
});
