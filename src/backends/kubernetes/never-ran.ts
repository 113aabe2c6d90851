import type { JobRecord } from '../../job/record.ts';
import { QUEUE_LABEL } from './manifest.ts';
import { isOver, type KubeJob, type Pod, startOf, type Workload } from './objects.ts';

/** A controller makes a Job's first pod within this time. */
const FIRST_POD_MS = 10_000;

/**
 * Whether it is certain that no pod of the job has started, not even one that went while nobody looked.
 * A Job counts such a pod as failed, unless a queue or Run:ai's scheduler evicted it.
 */
export function hasNeverRun(
  { status, cluster }: JobRecord,
  job: KubeJob | undefined,
  pods: Pod[],
  workload: Workload | 'hidden' | undefined,
): boolean {
  if (!job || status.startedAt || status.attempt > 1 || pods.some(startOf)) return false;
  const { failed = 0, completedIndexes, terminating } = job.status ?? {};
  if (failed > pods.filter(isOver).length || completedIndexes || terminating) return false;
  if (typeof workload === 'object') return !workload.status?.schedulingStats?.evictions?.length;
  if (cluster.type !== 'runai' && !(job.metadata.labels?.[QUEUE_LABEL] && workload === 'hidden')) return true;
  const madeAt = ({ metadata }: KubeJob | Pod): number => Date.parse(metadata.creationTimestamp);
  return pods.length > 0 && pods.every((pod) => Math.abs(madeAt(pod) - madeAt(job)) < FIRST_POD_MS);
}
