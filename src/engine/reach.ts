import type { Backend } from '../backends/backend.ts';
import { type Config, isConfigured } from '../config/index.ts';
import { isKind, usageError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import { nearest } from '../text/suggest.ts';
import type { Context } from './context.ts';

/** Connects to a cluster that the user named. A name that is neither configured nor a host is a slip, not an outage. */
export async function reach(context: Context, config: Config, cluster: Cluster): Promise<Backend> {
  const backend = await context.backend(cluster);
  try {
    await backend.connection.connect(context.signal);
    return backend;
  } catch (error) {
    const unknown = isKind(error, 'unreachable') && error.reason === 'unknown-host';
    if (!unknown || isConfigured(config, cluster.name)) throw error;
    const known = [...new Set(['local', ...config.clusterNames])];
    const close = nearest(cluster.name, known);
    throw usageError(
      `${cluster.name} is not a configured cluster, and ssh finds no such host.`,
      close ? `Did you mean ${close}?` : `The clusters are: ${known.join(', ')}. \`sortie init HOST\` adds one.`,
    );
  }
}
