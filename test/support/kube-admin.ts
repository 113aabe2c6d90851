import { execFile, execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { testbedEnv } from './testbed.ts';

export const BUSYBOX = 'testbed.local/busybox:1';
export const KUEUE = 'kueue.x-k8s.io/v1beta2';

export function unique(prefix) {
  return `${prefix}-${randomBytes(4).toString('hex')}`;
}

/** A cluster's table for the user `ada`. With a workspace, it has a root that no other test shares. */
export function kubeCluster(settings = {}) {
  const root = settings.workspace === 'workspace' && { root: `/workspace/${unique('test')}` };
  return { type: 'kubernetes', kubeconfig: testbedEnv.KUBECONFIG, image: BUSYBOX, poll: '1s', ...root, ...settings };
}

const AS_ADMIN = { env: { ...testbedEnv, KUBECONFIG: testbedEnv.TESTBED_ADMIN_KUBECONFIG }, maxBuffer: 2 ** 26 };

/** Runs kubectl as the cluster's administrator. */
export async function kubectl(args, input = '') {
  const running = promisify(execFile)('kubectl', args, AS_ADMIN);
  running.child.stdin.end(input);
  return (await running).stdout;
}

export function kubectlSync(args, input = '') {
  return execFileSync('kubectl', args, { ...AS_ADMIN, input, encoding: 'utf8', stdio: 'pipe' });
}

/** Where the client sees the volume of a claim. */
export function volumePath(claim, namespace = 'research') {
  return join(testbedEnv.TESTBED_STATE, 'kube/volumes', namespace, claim);
}

/** Where the client sees the root of a cluster's table, if that has a workspace. */
export function rootPathOf({ root, workspace, namespace }) {
  return root && join(volumePath(workspace, namespace), basename(root));
}

/** Opens a job's gate. The job may end, and take the exec with it, as soon as the file is there. */
export function openInPod(namespace, id, line) {
  try {
    kubectlSync(['exec', '-n', namespace, `job/${id}`, '--', 'sh', '-c', line]);
  } catch (error) {
    if (error.status !== 137) throw error;
  }
}
