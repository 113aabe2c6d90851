import type { Backend } from '../backends/backend.ts';
import { type Config, isConfigured } from '../config/index.ts';
import { isKind, usageError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import { nearest } from '../text/suggest.ts';
import type { Context } from './context.ts';
import { HostTypeChanged } from './host-changed.ts';
import { identify, needsIdentifying } from './identify.ts';

/** Connects to a cluster that the user named. */
export function reach(context: Context, config: Config, cluster: Cluster): Promise<Backend> {
  const { name, type } = cluster;
  return explainingSlips(config, name, async () => {
    if (needsIdentifying(config, cluster) && (await identify(context, name, name)) !== type)
      throw new HostTypeChanged(name);
    const backend = await context.backend(cluster);
    await backend.connection.connect(context.signal);
    return backend;
  });
}

/** A name that is neither configured nor a host is a slip, not an outage. */
export async function explainingSlips<T>(config: Config, name: string, connect: () => Promise<T>): Promise<T> {
  try {
    return await connect();
  } catch (error) {
    const unknown = isKind(error, 'unreachable') && error.reason === 'unknown-host';
    if (!unknown || isConfigured(config, name)) throw error;
    const known = [...new Set(['local', ...config.clusterNames])];
    const close = nearest(name, known);
    throw usageError(
      `${name} is not a configured cluster, and ssh finds no such host.`,
      close ? `Did you mean ${close}?` : `The clusters are: ${known.join(', ')}. \`sortie init HOST\` adds one.`,
    );
  }
}
