import type { Diagnosis } from '../../../model/diagnosis.ts';
import type { Run } from '../../../model/run.ts';
import { formatDuration } from '../../../text/format.ts';
import { QUEUE_LABEL, queueOf } from '../manifest.ts';
import { conditionOf, isOver, isRunning, type KubeJob } from '../objects.ts';
import { podsThatMatter } from '../ranks/verdict.ts';
import type { Site } from '../site.ts';
import type { KubeCluster } from '../traits.ts';
import { type Wait, whyNoPod, whyNotStarted } from '../waiting.ts';
import { ofAdmission, ofMissingQueue } from './admission.ts';
import { ofUnscheduled } from './placement.ts';
import { Reader } from './reader.ts';

const NOTHING: Diagnosis = { outlook: 'unknown', facts: [], advice: [] };

/**
 * Finds the step at which a job is held up (Kueue, the Job controller, the scheduler or the kubelet), and asks about
 * that. `ofOwnScheduler` has the first say on a wait.
 */
export async function diagnoseJob(
  site: Site,
  record: Run,
  signal?: AbortSignal,
  ofOwnScheduler?: (wait: Wait) => Diagnosis | undefined,
): Promise<Diagnosis> {
  const { cluster, launcher, access } = site;
  const reader = site.hasApi ? new Reader(site.namespace, signal) : undefined;
  if (record.status.state === 'failed') {
    const queue = queueOf(cluster, record.spec);
    return (queue && ofMissingQueue(queue, await reader?.localQueues())) || NOTHING;
  }
  // In turn, as the pods that a command shows go by its last list.
  const [job] = await launcher.list([record], signal);
  if (!job) return NOTHING;
  if (job.spec.suspend) return ofSuspended(site, job, signal);
  const pod = podsThatMatter(record, await access.podsOfAll([record], signal)).findLast((each) => !isOver(each));
  if (pod && (isRunning(pod) || pod.metadata.deletionTimestamp)) return { ...NOTHING, outlook: 'yes' };
  const events = await access.eventsOf((pod ?? job).metadata.uid, signal);
  const wait = pod ? whyNotStarted(pod, events) : whyNoPod(events, job.waiting);
  const own = ofOwnScheduler?.(wait);
  if (own || !pod || wait.trouble || !conditionOf(pod, 'PodScheduled', 'False')) return own ?? ofWait(cluster, wait);
  return ofUnscheduled(pod, events, await reader?.nodes(), cluster.gpuResource);
}

async function ofSuspended({ cluster, namespace }: Site, job: KubeJob, signal?: AbortSignal): Promise<Diagnosis> {
  const queue = job.metadata.labels?.[QUEUE_LABEL];
  if (!queue) return NOTHING;
  const reader = new Reader(namespace, signal);
  const { uid: jobUid } = job.metadata;
  const [workloads, localQueues, clusterQueues] = await Promise.all([
    reader.workloads(),
    reader.localQueues(),
    reader.clusterQueues(),
  ]);
  const workloadEvents = workloads ? [] : await reader.workloadEvents(await namespace.eventsOf(jobUid, signal));
  const { gpuResource } = cluster;
  return ofAdmission({ queue, jobUid, gpuResource, workloads, workloadEvents, localQueues, clusterQueues });
}

/** For a job that has no pod, or whose pod has a node. */
export function ofWait({ startGraceSeconds }: KubeCluster, wait: Wait): Diagnosis {
  const { waitReason, trouble, outlook = wait.detail ? 'unknown' : 'yes' } = wait;
  if (trouble) {
    const facts = [`sortie fails a job that has been stuck like this for ${formatDuration(startGraceSeconds)}.`];
    return trouble.reason === 'image'
      ? { outlook, facts, advice: ['Check the name and tag in --image. A private registry needs pull_secrets.'] }
      : { outlook: 'blocked', facts, advice: ['Make what is missing before then, or change the job.'] };
  }
  if (waitReason === 'impossible')
    return { outlook: 'no', facts: [], advice: ["Ask for no more than the namespace's quota."] };
  const frees = waitReason === 'limit' && outlook === 'yes';
  return { outlook, facts: frees ? ["The namespace's quota frees as its other pods end."] : [], advice: [] };
}
