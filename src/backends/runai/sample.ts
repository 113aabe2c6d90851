import type { WorkloadKind } from '../../model/runai-cluster.ts';
import type { SampledTimes } from '../../model/stages.ts';
import { hasStatus, type Query } from '../../transport/kube/api.ts';
import { collectionOf, podGroupsOf } from '../kubernetes/load/collections.ts';
import type { Scope } from '../kubernetes/namespace.ts';
import { openNamespace } from '../kubernetes/survey.ts';
import type { Wanted } from '../load/sampling.ts';
import { EVENT_REASONS, SampleReader } from './sample-reader.ts';

const TYPES: WorkloadKind[] = ['training', 'interactive', 'distributed'];

/** Lists each kind once. A kind that the cluster lacks or hides leaves its times out, but the pods must be readable. */
export async function sampleNamespace(
  { cluster, surroundings }: Scope,
  { namespace: name, names, type, events, plan, signal }: Wanted,
): Promise<Map<string, SampledTimes>> {
  const namespace = openNamespace({ ...cluster, namespace: name }, surroundings);
  const reader = new SampleReader(names);
  const pathOf = (version: string, plural: string) =>
    `/apis/${version}/namespaces/${encodeURIComponent(namespace.name)}/${plural}`;
  const hidden = new Set<string | undefined>();
  const read = async <T>(path: string | undefined, visit: (object: T) => void, query: Query = {}): Promise<void> => {
    if (!path) return;
    await namespace.api.forEach(path, query, visit.bind(reader), signal).catch((error) => {
      if (hasStatus(error, 403)) hidden.add(path.split('/').at(-1));
      else if (!hasStatus(error, 404)) throw error;
    });
  };

  await namespace.api.forEach(namespace.path('pods'), {}, reader.pod.bind(reader), signal);
  // Owners are read after what they make, so that a running test shows no pod without its workload.
  for (const path of await podGroupsOf(namespace)) await read(path, reader.podGroup);
  const jobs = [pathOf('run.ai/v1', 'runaijobs'), pathOf('kubeflow.org/v1', 'pytorchjobs'), namespace.path('jobs')];
  await Promise.all(jobs.map((path) => read(path, reader.job)));
  const model = plan?.workload.kind === 'manifest' ? plan.workload.object : undefined;
  const workloads =
    model && !type
      ? [await collectionOf(namespace, String(model.apiVersion), String(model.kind))]
      : (type ? [type] : TYPES).map((each) => pathOf('run.ai/v2alpha1', `${each}workloads`));
  await Promise.all(workloads.map((path) => read(path, reader.workload)));
  for (const reason of events ? EVENT_REASONS : [])
    await read(namespace.path('events'), reader.event, { fieldSelector: `reason=${reason}` });

  if (hidden.size)
    surroundings.onNote(`You may not list ${[...hidden].join(', ')} in ${namespace.name}, so their times are missing.`);
  return reader.times;
}
