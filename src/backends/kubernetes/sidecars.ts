import { SortieError } from '../../errors.ts';
import type { PodSettings } from '../../model/pod-settings.ts';
import { tolerate } from '../../transport/kube/api.ts';
import { helperResources } from './limit-ranges.ts';
import type { Scope } from './namespace.ts';
import { CONTAINER, MANAGED_BY, type Pod } from './objects.ts';
import { type Json, securityOf, withoutBlanks } from './pod-spec.ts';
import type { KubeCluster } from './traits.ts';

/** A container that the cluster adds to a pod keeps it running, and its GPUs taken, after the job has ended. */

const OPT_OUTS: Record<string, string> = {
  'istio-proxy': 'labels."sidecar.istio.io/inject" = "false"',
  'linkerd-proxy': 'annotations."linkerd.io/inject" = "disabled"',
};

export interface PodTemplate {
  metadata?: Json;
  spec: Json & { containers: Json[]; initContainers?: Json[] };
}

/** Has the server show the pod that it would make. One that it refuses, or that the user may not make, tells nothing. */
export async function sidecarRefusal(
  { cluster, namespace }: Scope,
  { metadata, spec }: PodTemplate,
  signal?: AbortSignal,
): Promise<SortieError | undefined> {
  // Small, so that a quota that is in use does not refuse it.
  const small = (container: Json): Json => ({ ...container, resources: helperResources(cluster) });
  const containers = spec.containers.map(small);
  const body = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, generateName: 'sortie-trial-' },
    spec: { ...spec, containers, initContainers: spec.initContainers?.map(small) },
  };
  const made = await namespace.dryRun<Pod>('pods', body, signal).catch(tolerate(400, 403, 404, 409, 422));
  const known = [...containers.map(({ name }) => name), ...(cluster.sidecars ?? [])];
  const added = made?.spec?.containers?.map(({ name }) => name).filter((name) => !known.includes(name)) ?? [];
  if (!added.length) return undefined;
  const optOut = added.flatMap((name) => (Object.hasOwn(OPT_OUTS, name) ? OPT_OUTS[name] : [])).join(' and ');
  return new SortieError(
    'rejected',
    `${cluster.name} adds the sidecar ${added.join(', ')} to each pod, which would keep the pod and its quota after the job's end.`,
    `In [clusters.${cluster.name}], turn it off with ${optOut || "its injector's label or annotation"}, or have it injected as a native sidecar. If it exits by itself, set sidecars = ${JSON.stringify(added)}.`,
  );
}

/** For want of a job's own template: a pod with a job's settings, or with those of the cluster's table. */
export function plainTemplate(cluster: KubeCluster, settings = cluster.workspaceAccess): PodTemplate {
  const { labels, annotations } = settings;
  const security = securityOf(cluster, settings);
  const container = {
    name: CONTAINER,
    image: cluster.workspaceImage ?? 'busybox',
    securityContext: security.container,
  };
  return withoutBlanks({
    metadata: { labels: { ...labels, ...MANAGED_BY }, annotations },
    spec: { restartPolicy: 'Never', securityContext: security.pod, containers: [container] },
  }) as PodTemplate;
}

/** Of a job's labels and annotations, those that speak to an injector. The others may ask for GPUs or networks. */
export function injectorSettings({ labels, annotations }: PodSettings): Pick<PodSettings, 'labels' | 'annotations'> {
  const pick = (table: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(table).filter(([key]) => /inject|sidecar/i.test(key)));
  return { labels: pick(labels), annotations: pick(annotations) };
}
