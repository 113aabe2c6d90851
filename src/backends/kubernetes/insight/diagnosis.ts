import type { Diagnosis } from '../../../model/diagnosis.ts';
import { NEVER } from '../../../model/diagnosis.ts';
import type { KubernetesCluster } from '../../../model/kubernetes-cluster.ts';
import type { Run } from '../../../model/run.ts';
import { formatDuration } from '../../../text/format.ts';
import type { Launcher } from '../launcher.ts';
import { QUEUE_LABEL, queueOf } from '../manifest.ts';
import { conditionOf, isOver, isRunning, type KubeJob } from '../objects.ts';
import type { PodAccess } from '../pod-access.ts';
import { podsThatMatter } from '../ranks/verdict.ts';
import { type Wait, whyNoPod, whyNotStarted } from '../waiting.ts';
import { ofAdmission, ofMissingQueue } from './admission.ts';
import { ofUnscheduled } from './placement.ts';
import type { Reader } from './reader.ts';

const NOTHING: Diagnosis = { outlook: 'unknown', facts: [], advice: [] };

export interface Sources {
  cluster: KubernetesCluster;
  launcher: Launcher;
  access: PodAccess;
  /** Left out where there is no Kubernetes API. */
  reader: Reader | undefined;
}

/** Finds the step at which a job is held up (Kueue, the Job controller, the scheduler or the kubelet), and asks about that. */
export async function diagnoseJob(sources: Sources, record: Run, signal?: AbortSignal): Promise<Diagnosis> {
  const { cluster, launcher, access, reader } = sources;
  if (record.status.state === 'failed') {
    const queue = cluster.runai ? undefined : queueOf(cluster, record.spec);
    return (queue && ofMissingQueue(queue, await reader?.localQueues())) || NOTHING;
  }
  const [[job], pods] = await Promise.all([launcher.list([record], signal), access.podsOfAll([record], signal)]);
  if (!job) return NOTHING;
  const pod = podsThatMatter(record, pods).findLast((each) => !isOver(each));
  if (job.spec.suspend) return ofSuspended(sources, job, signal);
  if (!pod) return ofWait(cluster, whyNoPod(await access.eventsOf(job.metadata.uid, signal), job.waiting));
  if (isRunning(pod) || pod.metadata.deletionTimestamp) return { ...NOTHING, outlook: 'yes' };
  const events = await access.eventsOf(pod.metadata.uid, signal);
  const wait = whyNotStarted(pod, events);
  if (wait.trouble || !conditionOf(pod, 'PodScheduled', 'False')) return ofWait(cluster, wait);
  return ofUnscheduled(pod, events, await reader?.nodes(), cluster.gpuResource);
}

async function ofSuspended(
  { cluster, access, reader }: Sources,
  job: KubeJob,
  signal?: AbortSignal,
): Promise<Diagnosis> {
  const queue = job.metadata.labels?.[QUEUE_LABEL];
  if (!queue || !reader) return NOTHING;
  const { uid: jobUid } = job.metadata;
  const [workloads, localQueues, clusterQueues] = await Promise.all([
    reader.workloads(),
    reader.localQueues(),
    reader.clusterQueues(),
  ]);
  const workloadEvents = workloads ? [] : await reader.workloadEvents(await access.eventsOf(jobUid, signal));
  const { gpuResource } = cluster;
  return ofAdmission({ queue, jobUid, gpuResource, workloads, workloadEvents, localQueues, clusterQueues });
}

/** For a job that has no pod, or whose pod has a node. */
export function ofWait({ startGraceSeconds }: KubernetesCluster, { state, detail = '', trouble }: Wait): Diagnosis {
  if (trouble) {
    const facts = [`sortie fails a job that has been stuck like this for ${formatDuration(startGraceSeconds)}.`];
    if (trouble.reason !== 'image')
      return { outlook: 'blocked', facts, advice: ['Make what is missing before then, or change the job.'] };
    const isForGood = trouble.hopeless || /not found|denied|unauthorized|manifest unknown/i.test(detail);
    const advice = ['Check the name and tag in --image. A private registry needs pull_secrets.'];
    return { outlook: isForGood ? 'no' : 'unknown', facts, advice };
  }
  if (detail.startsWith(NEVER))
    return { outlook: 'no', facts: [], advice: ["Ask for no more than the namespace's quota."] };
  if (detail.includes('exceeded quota'))
    return { outlook: 'yes', facts: ["The namespace's quota frees as its other pods end."], advice: [] };
  const isOnItsWay = state === 'starting' && (!detail || detail.startsWith('Pulling'));
  return { ...NOTHING, outlook: isOnItsWay ? 'yes' : 'unknown' };
}
