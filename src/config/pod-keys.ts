import type { PodSettings } from '../model/pod-settings.ts';
import { JOB_KEYS, type JobKeyName, type JobValue } from './job-keys.ts';
import type { Layer } from './layers.ts';

/** The job keys that describe a pod. */
export const POD_KEYS = Object.fromEntries(Object.entries(JOB_KEYS).filter(([, { isPod }]) => isPod));

/** Tables merge by key, lists add up, and of the rest the last one wins. */
export function resolvePod(layers: Layer[]): PodSettings | undefined {
  const all = <Key extends JobKeyName>(key: Key) =>
    layers.flatMap((layer) => (layer[key] ? [layer[key].value as JobValue<Key>] : []));
  const merged = <T>(tables: Map<string, T>[]) =>
    tables.length ? Object.fromEntries(tables.flatMap((table) => [...table])) : undefined;
  const added = <T>(items: T[]) => (items.length ? [...new Set(items)] : undefined);
  const pod: PodSettings = {
    nodeSelector: merged(all('node_selector')),
    tolerations: added(all('tolerations').flat()),
    volumes: merged(all('volumes')),
    shm: all('shm').at(-1),
    hostIpc: all('host_ipc').at(-1),
    uid: all('uid').at(-1),
    gid: all('gid').at(-1),
    fsGroup: all('fs_group').at(-1),
    labels: merged(all('labels')),
    annotations: merged(all('annotations')),
    resources: merged(all('resources')),
    secretEnv: merged(all('secret_env')),
    limitsMemory: all('limit_memory').at(-1),
    pullPolicy: all('pull_policy').at(-1),
    pullSecrets: added(all('pull_secrets').flat()),
    serviceAccount: all('service_account').at(-1),
    privilegeEscalation: all('privilege_escalation').at(-1),
    gpuMemoryBytes: all('gpu_memory').at(-1),
    nodePools: all('node_pools').at(-1),
    preemptible: all('preemptible').at(-1),
    expose: all('expose').at(-1),
    servicePorts: all('service_ports').at(-1),
    entrypoint: all('entrypoint').at(-1),
    keep: all('keep').at(-1),
    patches: added(all('patch')),
  };
  return Object.values(pod).some((value) => value !== undefined) ? pod : undefined;
}
