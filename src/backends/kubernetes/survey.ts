import { SortieError, usageError } from '../../errors.ts';
import { hasStatus, KubeApi, tolerate } from '../../transport/kube/api.ts';
import { loadContext } from '../../transport/kube/kubeconfig.ts';
import type { Surroundings } from '../backend.ts';
import { readBounds } from './limit-ranges.ts';
import { Namespace } from './namespace.ts';
import type { Metadata } from './objects.ts';
import type { KubeCluster } from './traits.ts';

export function openNamespace(cluster: KubeCluster, { env, home, prompting }: Surroundings): Namespace {
  const context = loadContext(cluster.kubeconfig, cluster.context, env);
  const api = KubeApi.shared({ cluster: cluster.name, context, env, home, interactive: prompting.allowed });
  const { server } = api.context.server.entry;
  // Another cluster would not know the job, and it would be taken for lost.
  if (cluster.server && cluster.server !== server) {
    throw new SortieError(
      'login',
      `The job is on ${cluster.server}, and the context ${cluster.context} now leads to ${server}.`,
      'Log in to that cluster under this context.',
    );
  }
  return new Namespace(api, cluster.namespace ?? api.context.namespace);
}

/** The kubeconfig's defaults as settings, so that a later change of context does not lose a job. */
export function pinnedDefaults({ api: { context }, name }: Namespace): Partial<KubeCluster> {
  return { kubeconfig: context.files, context: context.name, server: context.server.entry.server, namespace: name };
}

/** What the namespace demands of pods. */
export async function readDemands(
  cluster: KubeCluster,
  namespace: Namespace,
  signal?: AbortSignal,
): Promise<Partial<KubeCluster>> {
  // In turn, so that a login takes one connection.
  const security = await readSecurity(cluster, namespace, signal);
  return { ...security, bounds: await readBounds(namespace, signal) };
}

/** Kueue puts a Job that names no queue in the LocalQueue `default`, if there is one. */
export async function hasDefaultQueue(namespace: Namespace, signal?: AbortSignal): Promise<boolean> {
  const path = await namespace.kueuePath('localqueues', signal);
  return Boolean(path && (await namespace.api.call(`${path}/default`, { signal }).catch(tolerate(403, 404))));
}

/** `edit` includes reading one's own namespace. */
export async function readSecurity(
  cluster: KubeCluster,
  { api, name }: Namespace,
  signal?: AbortSignal,
): Promise<Partial<KubeCluster>> {
  const path = `/api/v1/namespaces/${encodeURIComponent(name)}`;
  const found = await api.call<{ metadata: Metadata }>(path, { signal }).catch((error) => {
    if (hasStatus(error, 404)) throw usageError(`${cluster.name} has no namespace "${name}".`, 'Set namespace for it.');
    return tolerate(403)(error);
  });
  const assignsUid = found?.metadata.annotations?.['openshift.io/sa.scc.uid-range'] !== undefined;
  const enforced = found?.metadata.labels?.['pod-security.kubernetes.io/enforce'] === 'restricted';
  return { assignsUid, restricted: cluster.restricted ?? (enforced || assignsUid) };
}
