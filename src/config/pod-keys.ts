import { posix } from 'node:path';
import { usageError } from '../errors.ts';
import type { PodSettings, Volume } from '../model/pod-settings.ts';
import { parsePorts } from '../model/ports.ts';
import type { Input } from '../text/input.ts';
import {
  anyText,
  label,
  listOf,
  oneOf,
  parsed,
  refuseUnknownKeys,
  tableOf,
  text,
  variableName,
  yesOrNo,
} from '../text/readers.ts';
import { parseSize } from '../text/units.ts';
import type { Layer } from './layers.ts';

const PULL_POLICIES = { always: 'Always', ifnotpresent: 'IfNotPresent', never: 'Never' } as const;
const TAINT_EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'];
const VOLUME_SOURCES = ['claim', 'secret', 'config_map', 'size'];

export const textTable = tableOf((key) => key, anyText);

/** The job keys that describe a pod. Kubernetes itself checks names and label syntax, and says what is wrong. */
export const POD_KEYS = {
  node_selector: { read: textTable, plural: true },
  tolerations: { read: listOf(toleration), plural: true },
  volumes: { read: tableOf(mountPath, volume), plural: true },
  shm: { read: sharedMemory },
  host_ipc: { read: yesOrNo },
  uid: { read: identity },
  gid: { read: identity },
  fs_group: { read: identity },
  labels: { read: textTable, plural: true },
  annotations: { read: textTable, plural: true },
  resources: { read: textTable, plural: true },
  secret_env: { read: tableOf(variableName, label), plural: true },
  limit_memory: { read: yesOrNo },
  pull_policy: { read: (input: Input) => PULL_POLICIES[oneOf('always', 'ifnotpresent', 'never')(input)] },
  pull_secrets: { read: listOf(label), plural: true },
  service_account: { read: label },
  privilege_escalation: { read: yesOrNo },
  gpu_memory: { read: parsed(parseSize) },
  node_pools: { read: (input: Input) => input.items().flatMap(poolNames), plural: true },
  preemptible: { read: yesOrNo },
  expose: { read: listOf(parsed(parsePorts)), plural: true },
  service_ports: { read: listOf(parsed(parsePorts)), plural: true },
  entrypoint: { read: yesOrNo },
  keep: { read: yesOrNo },
  patch: { read: jsonTable, plural: true },
} as const;

/** Tables merge by key, lists add up, and of the rest the last one wins. */
export function resolvePod(layers: Layer[]): PodSettings | undefined {
  const all = <Key extends keyof typeof POD_KEYS>(key: Key) =>
    layers.flatMap((layer) => (layer[key] ? [layer[key].value as ReturnType<(typeof POD_KEYS)[Key]['read']>] : []));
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

export function mountPath(path: string): string {
  const normal = posix.normalize(path).replace(/\/$/, '');
  if (normal.startsWith('/')) return normal;
  throw usageError(`${JSON.stringify(path)} is not a folder's absolute path in the pod.`, 'Write it like "/data".');
}

function sharedMemory(input: Input): number | boolean {
  const written = anyText(input).trim();
  if (/^\d+(\.\d+)? *[a-z]/i.test(written)) return size(input);
  if (/^(true|false|yes|no)$/i.test(written)) return yesOrNo(input);
  throw input.refuse(`${JSON.stringify(written)} is not a size.`, 'Write it like "8G", or true or false.');
}

function size(input: Input): number {
  const bytes = parsed(parseSize)(input);
  if (bytes > 0) return bytes;
  throw input.refuse('A size must be above zero.', 'Write it like "8G".');
}

export function poolName(input: Input, name = label(input)): string {
  if (/^\w([\w.-]*\w)?$/.test(name)) return name;
  throw input.refuse(`${JSON.stringify(name)} is not a node pool's name.`, 'Write it like h100.');
}

function poolNames(input: Input): string[] {
  return label(input)
    .split(',')
    .map((name) => poolName(input, name.trim()));
}

function identity(input: Input): number {
  const written = anyText(input).trim();
  if (/^\d+$/.test(written) && Number(written) < 2 ** 31) return Number(written);
  throw input.refuse(`${JSON.stringify(written)} is not a numeric id.`, '`id -u` and `id -g` print yours.');
}

/** A taint's key, or `KEY=VALUE:EFFECT` as kubectl writes taints, or the table of a pod's spec. */
function toleration(input: Input): Record<string, unknown> {
  if (typeof input.value !== 'string') return jsonTable(input);
  const [, key, value, effect] = /^([^=:]*)(?:=([^:]*))?(?::(.*))?$/.exec(label(input)) ?? [];
  if (effect && !TAINT_EFFECTS.includes(effect))
    throw input.refuse(`${JSON.stringify(effect)} is not an effect.`, `Use one of ${TAINT_EFFECTS.join(', ')}.`);
  return { key, operator: value === undefined ? 'Exists' : 'Equal', value, effect };
}

function volume(input: Input): Volume {
  if (typeof input.value === 'string') return { claim: label(input) };
  const entries = input.entries();
  refuseUnknownKeys(entries, [...VOLUME_SOURCES, 'class', 'read_only', 'sub_path']);
  if (VOLUME_SOURCES.filter((key) => entries.has(key)).length !== 1) {
    throw input.refuse(
      `A volume has exactly one of ${VOLUME_SOURCES.join(', ')}.`,
      'Write { claim = "datasets" }, or { size = "100G" } for a new one.',
    );
  }
  const read = <T>(key: string, reader: (input: Input) => T): T | undefined =>
    entries.has(key) ? reader(entries.get(key) as Input) : undefined;
  return {
    claim: read('claim', label),
    secret: read('secret', label),
    configMap: read('config_map', label),
    bytes: read('size', size),
    storageClass: read('class', label),
    readOnly: read('read_only', yesOrNo),
    subPath: read('sub_path', text),
  };
}

function jsonTable(input: Input): Record<string, unknown> {
  return Object.fromEntries([...input.entries()].map(([key, child]) => [key, json(child)]));
}

function json(input: Input): unknown {
  const { value } = input;
  if (Array.isArray(value)) return input.items().map(json);
  if (typeof value === 'bigint' || value instanceof Date) return anyText(input);
  return typeof value === 'object' && value !== null ? jsonTable(input) : value;
}
