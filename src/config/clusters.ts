import { usageError } from '../errors.ts';
import type { Cluster, SlurmCluster, SshCluster } from '../model/cluster.ts';
import type { Input } from '../text/input.ts';
import { oneOf, yesOrNo } from '../text/readers.ts';
import { ClusterKeys } from './cluster-keys.ts';
import { CLUSTER_TYPES, isSshDestination } from './cluster-types.ts';
import type { Config, ConfiguredCluster } from './config.ts';
import { type HostType, knownHostType } from './host-types.ts';
import { readLayer } from './layers.ts';

export const LOCAL = 'local';

/** True for `local` too. Any other name is taken for an ssh alias. */
export function isConfigured(config: Config, name: string): boolean {
  return name === LOCAL || config.clusters.has(name);
}

export function resolveCluster(config: Config, name: string): Cluster {
  const configured = config.clusters.get(name);
  if (configured) return configured.cluster;
  if (name === LOCAL) return CLUSTER_TYPES.local(name, new ClusterKeys([]), config.home);
  if (isSshDestination(name)) return hostCluster(name, knownHostType(config.home, name) ?? 'slurm');
  throw usageError(
    `${JSON.stringify(name)} is neither a configured cluster nor an ssh host.`,
    `Name an ssh alias, user@host, or one of: ${[...new Set([LOCAL, ...config.clusterNames])].join(', ')}.`,
  );
}

/** An ssh host that has no table, as a cluster with the defaults of its type. */
export function hostCluster(host: string, type: HostType): SlurmCluster | SshCluster {
  const defaults = new ClusterKeys([]);
  return type === 'ssh' ? CLUSTER_TYPES.ssh(host, defaults) : { ...CLUSTER_TYPES.slurm(host, defaults), ssh: host };
}

/** Reads `[clusters.NAME]`, given its table in each file that has one. */
export function readCluster(name: string, tables: Input[], home: string): ConfiguredCluster {
  const header = tables.at(-1) as Input;
  if (name === 'all' || !/^[\p{L}\p{N}_][\p{L}\p{N}_.@+-]*$/u.test(name)) {
    throw header.refuse('A cluster cannot have this name.', 'Use letters, digits, dots and dashes; "all" is reserved.');
  }
  const entries = tables.map((table) => table.entries());
  const keys = new ClusterKeys(entries);
  const types = name === LOCAL ? (['local'] as const) : (Object.keys(CLUSTER_TYPES) as Cluster['type'][]);
  const type = keys.latest('type', oneOf(...types)) ?? (name === LOCAL ? 'local' : undefined);
  if (!type)
    throw header.refuse('This cluster has no type.', `Add type = "slurm". The types are: ${types.join(', ')}.`);
  const cluster = CLUSTER_TYPES[type](name, keys, home);
  const isEnabled = keys.latest('enabled', yesOrNo) ?? true;
  return { cluster, isEnabled, layers: entries.map((table) => readLayer(table, 'cluster', [...keys.asked.keys()])) };
}
