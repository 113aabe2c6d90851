import type { Cluster } from '../../model/cluster.ts';
import type { PodCluster } from '../../model/kubernetes-cluster.ts';
import type { JobSpec } from '../../model/spec.ts';
import type { Connection } from '../backend.ts';
import { queueOf } from './manifest.ts';
import type { Site } from './site.ts';
import { hasDefaultQueue, pinnedDefaults, readDemands } from './survey.ts';
import { surveyStorage, surveyStorageFor } from './workspace/survey.ts';

export function connectionTo(site: Site<Cluster & PodCluster>): Connection {
  return {
    connect: (signal) => site.surveyOnce(signal),
    disconnect: async () => false,
    survey: (signal, spec) => survey(site, signal, spec).then(() => site.settings),
  };
}

export async function survey(site: Site, signal?: AbortSignal, spec?: JobSpec): Promise<void> {
  await site.surveyOnce(signal);
  if (spec?.sweep && !queueOf(site.cluster, spec))
    site.settle({ hasDefaultQueue: await hasDefaultQueue(site.namespace, signal) });
  if (site.cluster.autoWorkspace) site.settle(await surveyStorage(site, signal));
  if (site.cluster.autoWorkspace && spec) site.settle(await surveyStorageFor(site, spec, signal));
}

export async function surveyNamespace(site: Site, signal?: AbortSignal): Promise<void> {
  site.settle(pinnedDefaults(site.namespace));
  site.settle(await readDemands(site.cluster, site.namespace, signal));
}
