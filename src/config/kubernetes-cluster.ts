import { usageError } from '../errors.ts';
import type { KubernetesCluster } from '../model/kubernetes-cluster.ts';
import { accountName } from '../system/account.ts';
import type { Input } from '../text/input.ts';
import {
  label,
  listOf,
  localFile,
  oneOf,
  parsed,
  type Reader,
  schemaOf,
  tableOf,
  withSchema,
  yesOrNo,
} from '../text/readers.ts';
import { parseDuration, parseSize } from '../text/units.ts';
import type { ClusterKeys } from './cluster-keys.ts';
import { JOB_KEYS } from './job-keys.ts';
import { mountPath, textTable } from './pod-readers.ts';

/** Not `/workspace`, where many images have files of their own. */
const AUTO_MOUNT = '/.sortie/volume';

const selector = withSchema(schemaOf(textTable), (input) => Object.fromEntries(textTable(input)));

export function kubernetesCluster(name: string, keys: ClusterKeys): KubernetesCluster {
  return {
    type: 'kubernetes',
    pollSeconds: keys.latest('poll', parsed(parseDuration)) ?? 2,
    ...podCluster(name, keys),
    queues: byGpuType(keys, 'queues', label),
    gpuSelectors: byGpuType(keys, 'gpu_selectors', selector),
  };
}

export function byGpuType<T>(keys: ClusterKeys, key: string, read: Reader<T>): Record<string, T> {
  const table = tableOf((type) => type.toLowerCase(), read);
  return Object.fromEntries(keys.all(key, table).flatMap((each) => [...each]));
}

/** The keys of every cluster that runs pods. */
export function podCluster(
  name: string,
  keys: ClusterKeys,
): Omit<KubernetesCluster, 'type' | 'pollSeconds' | 'queues' | 'gpuSelectors'> {
  const duration = parsed((written) => parseDuration(written, { allowZero: true }));
  const workspacePath = keys.latest('workspace_path', parsed(mountPath)) ?? '/workspace';
  const onWorkspace = (input: Input): string => {
    const path = parsed(mountPath)(input);
    if (path.startsWith(`${workspacePath}/`)) return path;
    throw input.refuse('The root must be a folder on the workspace.', `Start it with ${workspacePath}/.`);
  };
  // A lab often shares one claim, and its members' pods have different uids.
  const root =
    keys.latest('root', onWorkspace) ?? `${workspacePath}/.sortie-${accountName()?.replace(/[^\w.-]/g, '-') ?? 'user'}`;
  const workspace = keys.latest('workspace', label) ?? 'auto';
  const autoWorkspace = {
    bytes: keys.latest('workspace_size', parsed(parseSize)),
    storageClass: keys.latest('workspace_class', label),
  };
  const table = (key: 'labels' | 'annotations'): Record<string, string> | undefined => {
    const entries = keys.all(key, JOB_KEYS[key].read).flatMap((each) => [...each]);
    return entries.length ? Object.fromEntries(entries) : undefined;
  };
  if (keys.latest('outputs_in_log', yesOrNo))
    throw usageError(`[clusters.${name}] sets outputs_in_log, and others can read a pod's log.`, 'Remove that key.');
  return {
    name,
    kubeconfig: keys.latest('kubeconfig', listOf(localFile)),
    context: keys.latest('context', label),
    namespace: keys.latest('namespace', label),
    restricted: keys.latest('restricted', yesOrNo),
    sidecars: keys.latest('sidecars', listOf(label)),
    gpuResource: keys.latest('gpu_resource', label) ?? 'nvidia.com/gpu',
    ...(workspace === 'auto'
      ? { autoWorkspace, workspacePath: AUTO_MOUNT, root: `${AUTO_MOUNT}/root` }
      : { workspace: workspace === 'none' ? undefined : workspace, workspacePath, root }),
    rootAccess: keys.latest('root_access', oneOf('owner', 'group', 'all')),
    // A job's own volume is read with the job's own image, which is known to start, and to run as the same user.
    workspaceImage:
      keys.latest('workspace_image', label) ?? (workspace === 'auto' ? undefined : keys.latest('image', label)),
    workspaceAccess: {
      uid: keys.latest('uid', JOB_KEYS.uid.read),
      gid: keys.latest('gid', JOB_KEYS.gid.read),
      fsGroup: keys.latest('fs_group', JOB_KEYS.fs_group.read),
      pullSecrets: keys.all('pull_secrets', JOB_KEYS.pull_secrets.read).flat(),
      labels: table('labels'),
      annotations: table('annotations'),
    },
    holdSeconds: keys.latest('hold', duration) ?? 600,
    startGraceSeconds: keys.latest('start_grace', duration) ?? 120,
  };
}
