import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { parse, stringify } from 'yaml';
import { KubeApi } from '../../src/transport/kube/api.ts';
import { loadContext } from '../../src/transport/kube/kubeconfig.ts';
import { openInPod } from './kube-admin.ts';
import { testbedEnv } from './testbed.ts';

const read = (file) => parse(readFileSync(file, 'utf8'));

export const IMAGE = 'testbed.local/busybox:1';
/** The testbed's entries: its server, and the user `ada` in both her forms. */
export const SERVER = read(testbedEnv.KUBECONFIG).clusters[0].cluster;
export const TOKEN = read(testbedEnv.KUBECONFIG).users[0].user.token;
export const CERTIFICATE = read(testbedEnv.TESTBED_CERT_KUBECONFIG).users[0].user;
export const decoded = (base64) => Buffer.from(base64, 'base64').toString();
export const uniqueName = () => `access-${randomBytes(4).toString('hex')}`;

export function kubeconfigOf({ cluster = SERVER, user = { token: TOKEN } } = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'kube',
    clusters: [{ name: 'kube', cluster }],
    users: [{ name: 'ada', user }],
    contexts: [{ name: 'kube', context: { cluster: 'kube', user: 'ada', namespace: 'research' } }],
  };
}

/** Writes a file outside the project, text as it is and anything else as YAML, and gives its path. */
export function writeBeside(world, name, content, mode = 0o600) {
  const path = join(world.root, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : stringify(content), { mode });
  return path;
}

/** Makes `kube` the world's cluster, reached with these entries, and gives the kubeconfig's path. */
export function useKube(world, entries?, settings = {}) {
  const kubeconfig = writeBeside(world, 'kube/config', kubeconfigOf(entries));
  world.use('kube', { type: 'kubernetes', kubeconfig, image: IMAGE, poll: '1s', ...settings });
  return kubeconfig;
}

/** The client alone, for what needs no job. */
export function clientOf(world, entries?, env = {}) {
  const context = loadContext([writeBeside(world, 'kube/config', kubeconfigOf(entries))], undefined, env);
  return new KubeApi({ cluster: 'kube', context, env, home: world.home, interactive: false });
}

export async function whoAmI(api) {
  const review = await api.call('/apis/authentication.k8s.io/v1/selfsubjectreviews', { method: 'POST', body: {} });
  return review.status.userInfo;
}

export async function kubectl(args, input?) {
  const running = promisify(execFile)('kubectl', args, { env: testbedEnv });
  running.child.stdin.end(input && JSON.stringify(input));
  return (await running).stdout;
}

/** A stand-in credential plugin. `body` is shell, in which `reply STATUS` prints the credential. */
export function pluginOf(world, body, settings = {}) {
  const apiVersion = 'client.authentication.k8s.io/v1';
  const script = `#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" >>"$0.starts"
reply() { printf '{"apiVersion":"${apiVersion}","kind":"ExecCredential","status":%s}' "$1"; }
${body}
`;
  const path = writeBeside(world, 'kube/plugin', script, 0o700);
  writeFileSync(`${path}.starts`, '');
  return {
    user: { exec: { apiVersion, command: './plugin', interactiveMode: 'IfAvailable', ...settings } },
    /** What it was told at each start. */
    starts: () =>
      readFileSync(`${path}.starts`, 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
  };
}

/** A job that prints `before`, waits for `release`, and prints `after`. */
export function startGatedJob(world) {
  const script = 'echo "before $SORTIE_JOB_ID"; until [ -e /tmp/go ]; do sleep 0.1; done; echo after';
  const run = world.start(['run', '--', 'sh', '-c', script]);
  const id = () => /before (\S+)\n/.exec(run.stdout)?.[1];
  return { run, id, release: async () => openInPod('research', id(), ': >/tmp/go') };
}
