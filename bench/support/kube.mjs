import { basename } from 'node:path';
import { fromTestbed } from './testbed.mjs';

export const IMAGE = 'testbed.local/busybox:1';

/** Makes the testbed's kube the default cluster, with default settings. Jobs and claims with `labels` go at the end. */
export async function useKube(workspace) {
  const env = { KUBECONFIG: await fromTestbed(workspace, 'KUBECONFIG'), PATH: await fromTestbed(workspace, 'PATH') };
  const kubectl = (...args) => workspace.run(['kubectl', ...args], { env });
  await kubectl('--request-timeout=5s', 'get', 'jobs').catch((cause) => {
    throw new Error('kube does not answer. Start it with: testbed/testbed up kube', { cause });
  });
  const labels = { bench: basename(workspace.root) };
  workspace.onDispose(() => kubectl('delete', 'jobs,pvc', '-l', `bench=${labels.bench}`));

  const cluster = { type: 'kubernetes', kubeconfig: env.KUBECONFIG, image: IMAGE, labels };
  workspace.configure({ defaults: { on: 'kube' }, clusters: { kube: cluster } });
  return { cluster, kubectl, labels };
}
