import type { LoadPlan } from '../../../model/load-plan.ts';
import { type Query, tolerate } from '../../../transport/kube/api.ts';
import type { Namespace } from '../namespace.ts';
import { LOAD_LABEL } from './manifests.ts';

export function ofRun({ id }: LoadPlan): Query {
  return { labelSelector: `${LOAD_LABEL}=${id}` };
}

/** The pods of a user's manifest do not get the label, and are told by their names. */
export function podsOfRun(plan: LoadPlan): Query {
  return plan.workload.kind === 'sleeper' ? ofRun(plan) : {};
}

/** The PodGroups of any gang scheduler. A group's preferred version may have none, so all are asked. */
export async function podGroupsOf(namespace: Namespace): Promise<string[]> {
  type Served = { groups: { name: string; versions: { groupVersion: string }[] }[] };
  const served = await namespace.api.call<Served>('/apis').catch(tolerate(403, 404));
  const groups = served?.groups.filter(({ name }) => name.startsWith('scheduling.')) ?? [];
  const found = groups.map(async ({ versions }) => {
    const paths = versions.map(({ groupVersion }) => collectionOf(namespace, groupVersion, 'PodGroup'));
    return (await Promise.all(paths)).find(Boolean) ?? [];
  });
  return (await Promise.all(found)).flat();
}

export async function collectionOf(
  { api, name }: Namespace,
  apiVersion: string,
  kind: string,
): Promise<string | undefined> {
  type Served = { resources: { name: string; kind: string; namespaced: boolean }[] };
  const base = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
  const served = await api.call<Served>(base).catch(tolerate(404));
  const resource = served?.resources.find((each) => each.kind === kind && each.namespaced && !each.name.includes('/'));
  return resource && `${base}/namespaces/${encodeURIComponent(name)}/${resource.name}`;
}
