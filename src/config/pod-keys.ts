import type { PodSettings } from '../model/pod-settings.ts';
import { JOB_KEYS, type JobKeyName } from './job-keys.ts';
import { gathered, type Layer, stored } from './layers.ts';

/** The job keys that describe a pod. */
export const POD_KEYS = Object.fromEntries(Object.entries(JOB_KEYS).filter(([, { isPod }]) => isPod));

/** How the values of several layers make one field, and the values that would make that field again. */
const RULES = {
  last: { join: (values: unknown[]) => values.at(-1), split: (field: unknown) => [field] },
  list: { join: (lists: unknown[]) => gathered(lists.flat()), split: (field: unknown) => [field] },
  each: { join: gathered<unknown>, split: (field: unknown) => field as unknown[] },
  table: {
    join: (tables: unknown[]) => Object.fromEntries(tables.flatMap((table) => [...(table as Map<string, unknown>)])),
    split: (field: unknown) => [new Map(Object.entries(field as object))],
  },
};

const FIELDS: Record<keyof PodSettings, [JobKeyName, keyof typeof RULES]> = {
  nodeSelector: ['node_selector', 'table'],
  tolerations: ['tolerations', 'list'],
  volumes: ['volumes', 'table'],
  shm: ['shm', 'last'],
  hostIpc: ['host_ipc', 'last'],
  uid: ['uid', 'last'],
  gid: ['gid', 'last'],
  fsGroup: ['fs_group', 'last'],
  labels: ['labels', 'table'],
  annotations: ['annotations', 'table'],
  resources: ['resources', 'table'],
  secretEnv: ['secret_env', 'table'],
  limitsMemory: ['limit_memory', 'last'],
  pullPolicy: ['pull_policy', 'last'],
  pullSecrets: ['pull_secrets', 'list'],
  serviceAccount: ['service_account', 'last'],
  privilegeEscalation: ['privilege_escalation', 'last'],
  gpuMemoryBytes: ['gpu_memory', 'last'],
  nodePools: ['node_pools', 'last'],
  preemptible: ['preemptible', 'last'],
  expose: ['expose', 'last'],
  servicePorts: ['service_ports', 'last'],
  entrypoint: ['entrypoint', 'last'],
  keep: ['keep', 'last'],
  patches: ['patch', 'each'],
};

/** Tables merge by key, lists add up, and of the rest the last one wins. */
export function resolvePod(layers: Layer[]): PodSettings | undefined {
  const fields = Object.entries(FIELDS).flatMap(([field, [key, rule]]) => {
    const values = layers.flatMap((layer): unknown[] => (layer[key] ? [layer[key].value] : []));
    const value = values.length ? RULES[rule].join(values) : undefined;
    return value === undefined ? [] : [[field, value]];
  });
  return fields.length ? Object.fromEntries(fields) : undefined;
}

/** Undoes `resolvePod`. */
export function layersOfPod(pod: PodSettings = {}): Layer[] {
  return Object.entries(FIELDS).flatMap(([field, [key, rule]]) => {
    const value = pod[field as keyof PodSettings];
    return value === undefined ? [] : RULES[rule].split(value).map((part) => ({ [key]: stored(part) }));
  });
}
