import { usageError } from '../../errors.ts';
import type { Run } from '../../model/run.ts';
import { ANSWER_PATIENCE_MS } from '../../transport/kube/http.ts';
import type { AllJobs, ListedJob } from '../all-jobs.ts';
import type { ListedPod } from '../backend.ts';
import { QUEUE_LABEL } from './manifest.ts';
import type { Namespace } from './namespace.ts';
import { conditionOf, containerOf, idOf, inOrder, type KubeJob, type Pod, startOf, stateOf } from './objects.ts';
import type { PodAccess } from './pod-access.ts';
import { isFiller } from './ranks/parts.ts';
import { HELPER_PREFIX } from './workspace/helper-pod.ts';

/** What is read of a Job that anyone may have made. */
type AnyJob = KubeJob & {
  spec: { completions?: number; template?: { spec?: { containers?: { command?: string[]; args?: string[] }[] } } };
  status?: { succeeded?: number; startTime?: string };
};

export function allJobsOf(namespace: Namespace, signal: AbortSignal | undefined): AllJobs {
  const { api } = namespace;
  // By the uid, as a name may have passed to another Job.
  const podsOf = async ({ name, uid }: ListedJob): Promise<Pod[]> => {
    const { items } = await api.list<Pod>(namespace.path('pods'), { labelSelector: `job-name=${name}` }, signal);
    return inOrder(items.filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid)));
  };
  return {
    server: api.context.server.entry.server,
    namespace: namespace.name,
    async list() {
      const { items } = await api.list<AnyJob>(namespace.path('jobs'), {}, signal);
      return items.filter((job) => !idOf(job).startsWith(HELPER_PREFIX)).map(listed);
    },
    async reread({ name, uid }) {
      const job = await namespace.getJob(name, signal);
      return job?.metadata.uid === uid ? listed(job) : undefined;
    },
    async pods(job) {
      return (await podsOf(job)).map((pod) => ({ name: pod.metadata.name, end: stateOf(pod).terminated ?? null }));
    },
    async *log(job, only) {
      for (const pod of await podsOf(job)) {
        const { name } = pod.metadata;
        if (!startOf(pod) || (only ?? name) !== name) continue;
        const request = { query: { container: containerOf(pod) }, signal };
        yield* api.stream(`${namespace.path('pods', name)}/log`, request, ANSWER_PATIENCE_MS);
      }
    },
    async delete({ name, uid, id }) {
      if (id)
        throw usageError(
          `${name} is sortie's job ${id}, and its results may not be downloaded.`,
          `Where it was submitted: sortie cancel ${id}; sortie gc ${id}`,
        );
      await namespace.deleteJob(name, undefined, uid);
    },
  };
}

export async function listPods(access: PodAccess, jobs: Run[], signal?: AbortSignal): Promise<ListedPod[]> {
  const pods = (await access.podsOfAll(jobs, signal)).filter((pod) => !isFiller(pod));
  return pods.map((pod) => ({
    job: idOf(pod),
    name: pod.metadata.name,
    node: pod.spec?.nodeName ?? null,
    phase: pod.status?.phase ?? null,
  }));
}

function listed(job: AnyJob): ListedJob {
  const { metadata, spec, status } = job;
  const [complete, failed] = [conditionOf(job, 'Complete'), conditionOf(job, 'Failed')];
  const unfinished = metadata.deletionTimestamp ? 'Terminating' : spec.suspend ? 'Suspended' : 'Running';
  const { command = [], args = [] } = spec.template?.spec?.containers?.[0] ?? {};
  return {
    name: metadata.name,
    uid: metadata.uid,
    id: idOf(job) || null,
    status: complete ? 'Complete' : failed ? 'Failed' : unfinished,
    completions: spec.completions ?? 1,
    succeeded: status?.succeeded ?? 0,
    queue: metadata.labels?.[QUEUE_LABEL] ?? null,
    command: [...command, ...args],
    createdAt: metadata.creationTimestamp,
    startedAt: status?.startTime ?? null,
    endedAt: (complete ?? failed)?.lastTransitionTime ?? null,
  };
}
