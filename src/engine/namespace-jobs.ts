import type { AllJobs } from '../backends/all-jobs.ts';
import { loadConfig, resolveCluster } from '../config/index.ts';
import type { Cluster } from '../model/cluster.ts';
import { type Options, withContext } from './context.ts';

export interface NamespaceJobs extends AllJobs {
  /** The ids of this user's jobs on a cluster of this name that went to another namespace or server. */
  elsewhere: string[];
}

/** The way to all Jobs of a Kubernetes cluster's namespace, also those that sortie did not make. `null` for any other cluster. */
export function namespaceJobs(name: string, options: Options = {}): Promise<NamespaceJobs | null> {
  return withContext(options, async (context) => {
    const cluster = resolveCluster(loadConfig(options), name);
    const all = (await context.backend(cluster)).namespace?.openJobs?.(context.signal);
    if (!all) return null;
    const { ledger } = context;
    const isHere = (its: Cluster): boolean =>
      its.type === 'kubernetes' && its.server === all.server && its.namespace === all.namespace;
    const elsewhere = ledger.all().filter((record) => record.cluster.name === name && !isHere(record.cluster));
    return { ...all, elsewhere: elsewhere.map(({ id }) => id) };
  });
}
