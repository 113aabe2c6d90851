import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, inject } from 'vitest';
import { parse } from 'yaml';
import { isProcessAlive } from '../../src/system/processes.ts';
import {
  CERTIFICATE,
  clientOf,
  decoded,
  IMAGE,
  kubeconfigOf,
  kubectl,
  pluginOf,
  SERVER,
  startGatedJob,
  TOKEN,
  uniqueName,
  useKube,
  whoAmI,
  writeBeside,
} from '../support/api-access.ts';
import { answerStatus, apiRelay, oidcIssuer } from '../support/api-servers.ts';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { testbedEnv } from '../support/testbed.ts';
import { test, until } from '../support/world.ts';

const REPLY_TOKEN = `reply '{"token":"${TOKEN}"}'`;
const cert = decoded(CERTIFICATE['client-certificate-data']);
const key = decoded(CERTIFICATE['client-key-data']);

describe.concurrent('credentials in a kubeconfig', () => {
  test.for([
    ['a token', { token: TOKEN }],
    ['a token file, which beats a token', { tokenFile: 'keys/token', token: 'old' }],
    ['an inline certificate', CERTIFICATE],
    ['a certificate by relative path', { 'client-certificate': 'keys/ada.crt', 'client-key': 'keys/ada.key' }],
  ])('%s', async ([, user], { world, expect }) => {
    const files = { token: `${TOKEN}\n`, 'ada.crt': cert, 'ada.key': key };
    for (const [name, content] of Object.entries(files)) writeBeside(world, `kube/keys/${name}`, content);
    expect(await whoAmI(clientOf(world, { user }))).toMatchObject({ username: 'ada' });
  });

  test('impersonation', async ({ world, expect }) => {
    const admin = parse(readFileSync(testbedEnv.TESTBED_ADMIN_KUBECONFIG, 'utf8')).users[0].user;
    const user = {
      ...admin,
      as: 'zoë',
      'as-uid': '7',
      'as-groups': ['a', 'b'],
      'as-user-extra': { 'lab/room': ['1'] },
    };
    expect(await whoAmI(clientOf(world, { user }))).toMatchObject({
      username: 'zoë',
      uid: '7',
      groups: ['a', 'b', 'system:authenticated'],
      extra: { 'lab/room': ['1'] },
    });
  });

  test('KUBECONFIG lists are merged, and paths start at the file that has them', async ({ world, expect }) => {
    const { clusters, contexts, users } = kubeconfigOf({ user: { tokenFile: 'token' } });
    writeBeside(world, 'b/token', TOKEN);
    const files = [
      writeBeside(world, 'a/config', { 'current-context': 'kube', contexts }),
      join(world.root, 'absent'),
      writeBeside(world, 'b/config', { 'current-context': 'other', clusters, users }),
      writeBeside(world, 'c/config', kubeconfigOf({ user: { token: 'loses' } })),
    ];
    world.use('kube', { type: 'kubernetes', image: IMAGE });
    const checked = await world.sortie(['check'], { env: { KUBECONFIG: files.join(':') } });
    expect(checked).toMatchObject({ code: 0, stdout: expect.stringContaining('namespace research') });
  });

  test("as `oc login` and `oc logout` write it, with the authority in the system's store", async ({
    world,
    expect,
  }) => {
    const host = new URL(SERVER.server).host.replaceAll('.', '-');
    const write = (user) =>
      writeBeside(
        world,
        '.kube/config',
        `apiVersion: v1
clusters:
- cluster:
    server: ${SERVER.server}
  name: ${host}
contexts:
- context:
    cluster: ${host}
    namespace: restricted
    user: ada/${host}
  name: restricted/${host}/ada
current-context: restricted/${host}/ada
kind: Config
preferences: {}
users:
- name: ada/${host}
  user:${user}
`,
      );
    write(`\n    token: ${TOKEN}`);
    world.use('kube', { type: 'kubernetes', image: IMAGE });
    const untrusting = await world.sortie(['check'], { env: { HOME: world.root } });
    expect(untrusting).toMatchObject({ code: 125, stdout: expect.stringContaining('certificate') });
    const env = {
      HOME: world.root,
      SSL_CERT_FILE: writeBeside(world, 'store.pem', decoded(SERVER['certificate-authority-data'])),
    };
    expect(await world.sortie(['check'], { env })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('namespace restricted'),
    });
    write(' {}');
    expect(await world.json(['check'], { env })).toMatchObject([{ error: { kind: 'login' } }]);
  });

  test('K8: an expired login asks for a new one, and a follower goes on once it has that', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const relay = await apiRelay(SERVER, onTestFinished);
    const { cluster } = relay;
    useKube(world, { cluster });
    const { run, id, release } = startGatedJob(world);
    await until('the job to print', id);
    relay.interceptsUpgrades = true;
    relay.intercept = (request, response, forward) =>
      request.headers.authorization === `Bearer ${TOKEN}` ? answerStatus(response, 401) : forward();
    relay.drop();
    await until('the request for a login', () => run.stderr.includes('sortie login kube'));
    await release();
    await until('the job to be stale', async () => (await world.json(['ls']))[0].stale);
    const listed = await world.sortie(['ls', '--json']);
    expect(JSON.parse(listed.stdout)).toMatchObject([{ stale: true, exitCode: null }]);

    // A login to another cluster changes the current context.
    const config = kubeconfigOf({ cluster, user: { token: (await kubectl(['create', 'token', 'workbench'])).trim() } });
    config.users.push({ name: 'other', user: { token: 'for-another-cluster' } });
    config.contexts.push({ name: 'other', context: { cluster: 'kube', user: 'other' } });
    writeBeside(world, 'kube/config', { ...config, 'current-context': 'other' });
    expect(await run.done).toMatchObject({ code: 0, stdout: `before ${id()}\nafter\n` });
    expect(relay.requests.map(({ headers }) => headers.authorization)).not.toContain('Bearer for-another-cluster');
    expect(run.stderr + listed.stdout + listed.stderr).not.toContain(TOKEN);
  });

  test('K8: a kubeconfig that is being rewritten asks for a login, and is no mistake of usage', async ({
    world,
    expect,
  }) => {
    const api = clientOf(world, { user: { token: 'expired' } });
    writeBeside(world, 'kube/config', '');
    await expect(whoAmI(api)).rejects.toMatchObject({ kind: 'login' });
    writeBeside(world, 'kube/config', kubeconfigOf());
    expect(await whoAmI(api)).toMatchObject({ username: 'ada' });
  });

  test('the narrow role in the manual is enough to run and cancel a job', async ({ world, expect, onTestFinished }) => {
    const name = uniqueName();
    const asAdmin = (args, input?) =>
      kubectl(['--kubeconfig', testbedEnv.TESTBED_ADMIN_KUBECONFIG, '-n', 'research', ...args], input);
    onTestFinished(() => asAdmin(['delete', '--ignore-not-found', 'serviceaccount,role,rolebinding', name]));
    const rules = [
      { apiGroups: ['batch'], resources: ['jobs'], verbs: ['create', 'get', 'list', 'patch', 'delete'] },
      { apiGroups: [''], resources: ['secrets'], verbs: ['create', 'patch', 'delete'] },
      { apiGroups: [''], resources: ['pods'], verbs: ['list'] },
      { apiGroups: [''], resources: ['pods/log'], verbs: ['get'] },
      { apiGroups: [''], resources: ['pods/exec'], verbs: ['get', 'create'] },
    ];
    await asAdmin(['create', 'serviceaccount', name]);
    await asAdmin(['create', '-f-'], {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'Role',
      metadata: { name },
      rules,
    });
    await asAdmin(['create', 'rolebinding', name, '--role', name, '--serviceaccount', `research:${name}`]);
    useKube(world, { user: { token: (await kubectl(['create', 'token', name])).trim() } });
    await until('the role to apply', async () => (await world.sortie(['check'])).code === 0);
    expect((await world.sortie(['check'])).stdout).toMatch(/create services, which --nodes needs.*pods\/portforward/);
    const run = world.start(['run', '--', 'sh', '-c', 'echo kept >result; echo ready; sleep 100']);
    await until('the job to print', () => run.stdout);
    const { id } = await world.json(['status']);
    expect(await world.sortie(['cancel', id])).toMatchObject({ code: 0 });
    expect(await run.done).toMatchObject({ code: 143 });
    expect(world.output(id, 'result')).toBe('kept\n');
  });

  test('a pod with no kubeconfig submits as its service account', async ({ expect, onTestFinished }) => {
    const name = uniqueName();
    onTestFinished(() => kubectl(['delete', '--wait=false', '--ignore-not-found', `pod/${name}`, `pvc/${name}`]));
    const claim = { accessModes: ['ReadWriteMany'], resources: { requests: { storage: '1Gi' } } };
    await kubectl(['create', '-f-'], {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name },
      spec: claim,
    });
    await kubectl(['wait', '--for=jsonpath={.status.phase}=Bound', '--timeout=90s', `pvc/${name}`]);
    const volume = join(testbedEnv.TESTBED_STATE, 'kube/volumes/research', name);
    const libraries = execFileSync('ldd', [process.execPath], { encoding: 'utf8' }).match(/\/\S+/g);
    for (const file of [process.execPath, ...libraries])
      cpSync(file, join(volume, basename(file)), { dereference: true });
    cpSync(inject('dist'), join(volume, 'dist'), { recursive: true });
    writeFileSync(join(volume, 'config.toml'), `[clusters.here]\ntype = "kubernetes"\nimage = "${IMAGE}"\n`);
    const script = `mkdir /tmp/project && cd /tmp/project && echo hello >note
export SORTIE_CONFIG=/tools/config.toml
/tools/ld-linux* --library-path /tools /tools/node /tools/dist/sortie.cjs run --on here -- cat note
echo "ended with $?"`;
    const spec = {
      serviceAccountName: 'workbench',
      restartPolicy: 'Never',
      volumes: [{ name, persistentVolumeClaim: { claimName: name } }],
      containers: [
        { name, image: IMAGE, command: ['sh', '-c', script], volumeMounts: [{ name, mountPath: '/tools' }] },
      ],
    };
    await kubectl(['create', '-f-'], { apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec });
    await kubectl(['wait', '--for=jsonpath={.status.phase}=Succeeded', '--timeout=100s', `pod/${name}`]);
    const log = await kubectl(['logs', name]);
    expect(log.split('\n'), log).toEqual(expect.arrayContaining(['hello', 'ended with 0']));
  });
});

describe.concurrent('exec plugins', () => {
  test.for([
    ['token', { token: TOKEN }],
    ['certificate', { clientCertificateData: cert, clientKeyData: key }],
  ])('one start gives the %s for many requests', async ([, status], { world, expect }) => {
    const settings = { env: [{ name: 'STATUS', value: JSON.stringify(status) }], provideClusterInfo: true };
    const { user, starts } = pluginOf(world, 'reply "$STATUS"', settings);
    const api = clientOf(world, { user });
    const answers = [...(await Promise.all([1, 2, 3, 4].map(() => whoAmI(api)))), await whoAmI(api)];
    expect(answers.map(({ username }) => username)).toEqual(Array(5).fill('ada'));
    expect(starts()).toMatchObject([{ kind: 'ExecCredential', spec: { interactive: false, cluster: SERVER } }]);
  });

  test('K8: a token past its stated end is renewed before it is used', async ({ world, expect }) => {
    const { user, starts } = pluginOf(
      world,
      `reply '{"token":"${TOKEN}","expirationTimestamp":"2020-01-01T00:00:00Z"}'`,
    );
    const api = clientOf(world, { user });
    await whoAmI(api);
    await whoAmI(api);
    expect(starts()).toHaveLength(2);
  });

  test('K8: a token that expires mid-job is renewed once, without a word about logins', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const relay = await apiRelay(SERVER, onTestFinished);
    const { user, starts } = pluginOf(world, `reply "{\\"token\\":\\"start-$(grep -c '' "$0.starts")\\"}"`);
    let valid = 'Bearer start-1';
    relay.interceptsUpgrades = true;
    relay.intercept = (request, response, forward) => {
      if (request.headers.authorization !== valid) return answerStatus(response, 401);
      request.headers.authorization = `Bearer ${TOKEN}`;
      forward();
    };
    useKube(world, { cluster: relay.cluster, user });
    const { run, id, release } = startGatedJob(world);
    await until('the job to print', () => id() || starts().length > 1);
    expect(starts()).toHaveLength(1);
    valid = 'Bearer start-2';
    relay.drop();
    await release();
    expect(await run.done).toMatchObject({ code: 0, stdout: `before ${id()}\nafter\n` });
    expect(run.stderr).not.toContain('login');
    expect(starts()).toHaveLength(2);
  });

  test('K8: one that prompts is answered on a terminal, and asks for a login without one', async ({
    world,
    expect,
  }) => {
    useKube(world, pluginOf(world, `printf 'Code: ' >&2; read -r code && [ "$code" = 42 ] && ${REPLY_TOKEN}`));
    expect(await world.json(['check'])).toMatchObject([
      { error: { kind: 'login', hint: expect.stringContaining('sortie login kube') } },
    ]);
    const terminal = onTerminal(world, 'sortie login kube');
    await until('the prompt', () => terminal.stdout.includes('Code: '));
    terminal.type('42\n');
    expect(await terminal.done).toMatchObject({ code: 0, stdout: expect.stringContaining('logged in') });
    expect(terminal.stdout).not.toContain(TOKEN);
  });

  test('K8: Ctrl-C ends one that waits for a person', async ({ world, expect }) => {
    const pidFile = writeBeside(world, 'kube/plugin.pid', '');
    useKube(world, pluginOf(world, 'echo $$ >"$0.pid"; exec sleep 100'));
    const check = world.start(['check']);
    const pid = await until('the plugin to start', () => Number(readFileSync(pidFile, 'utf8')));
    check.child.kill('SIGINT');
    expect(await check.done).toMatchObject({ code: 130 });
    await until('the plugin to end', () => !isProcessAlive(pid));
  });

  test.for([
    [
      'is absent',
      '',
      { command: 'no-such-plugin', installHint: 'Get it.' },
      /no-such-plugin, which is not installed.*Get it/,
    ],
    ['is not executable', '', { command: './config' }, /cannot be run: EACCES/],
    ['needs a terminal', REPLY_TOKEN, { interactiveMode: 'Always' }, /needs a login.*In a terminal/],
    ['prints a bare token', `echo ${TOKEN}`, {}, /gave no credential/],
    ['quotes a token', `echo "refused: Bearer ${TOKEN}" >&2; exit 1`, {}, /refused: Bearer \(token\)/],
  ])('K8: one that %s says so', async ([, body, settings, words], { world, expect }) => {
    const { kind, message, hint } = await whoAmI(clientOf(world, pluginOf(world, body, settings))).catch(
      (error) => error,
    );
    expect(kind).toBe('login');
    expect(`${message} ${hint}`).toMatch(words);
    expect(message).not.toContain(TOKEN);
  });
});

describe.concurrent('OIDC', () => {
  const userOf = (config) => ({ 'auth-provider': { name: 'oidc', config } });

  test('K8: several processes refresh once between them, and write the new tokens back', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const idToken = (await kubectl(['create', 'token', 'workbench'])).trim();
    const issuer = await oidcIssuer(idToken, onTestFinished);
    const file = useKube(world, { user: userOf(issuer.settings) });
    writeFileSync(file, `# Mine\nkind: Config\n${readFileSync(file)}`);
    const ended = await Promise.all([1, 2, 3].map(() => world.sortie(['login'])));
    expect(ended).toMatchObject(Array(3).fill({ code: 0 }));
    expect(issuer).toMatchObject({ refreshes: 1, refusals: 0 });
    const text = readFileSync(file, 'utf8');
    expect(text).toMatch(/^# Mine\n/);
    expect(parse(text, { uniqueKeys: false })).toEqual(
      kubeconfigOf({ user: userOf({ ...issuer.settings, 'id-token': idToken, 'refresh-token': 'refresh-1' }) }),
    );
  });

  test('K8: an issuer that is down is an outage, and one that refuses asks for a login', async ({
    world,
    expect,
    onTestFinished,
  }) => {
    const issuer = await oidcIssuer(TOKEN, onTestFinished, { secretIn: 'form' });
    const stale = { user: userOf(issuer.settings) };
    issuer.isDown = true;
    await expect(whoAmI(clientOf(world, stale))).rejects.toMatchObject({ kind: 'unreachable' });
    issuer.isDown = false;
    expect(await whoAmI(clientOf(world, stale))).toMatchObject({ username: 'ada' });
    await expect(whoAmI(clientOf(world, stale))).rejects.toMatchObject({
      kind: 'login',
      message: expect.stringContaining('invalid_grant'),
    });
  });
});
