import type { Run } from '../../model/run.ts';
import { QUEUE_LABEL } from './manifest.ts';
import type { Scope } from './namespace.ts';
import { isOver, type KubeJob, type Pod, startOf, type Workload } from './objects.ts';
import { getClaim } from './workspace/claims.ts';
import { claimName } from './workspace/layout.ts';

/** A controller makes a Job's first pod within this time. */
const FIRST_POD_MS = 10_000;
/** The same from the making of its volume claim, which comes before the calls of a scheduler's command. */
const FIRST_POD_AFTER_CLAIM_MS = 30_000;

/**
 * Whether it is certain that no pod of the job has started, not even one that went while nobody looked.
 * A Job counts such a pod as failed, unless a queue or the cluster's own scheduler evicted it.
 */
export async function hasNeverRun(
  scope: Scope,
  record: Run,
  job: KubeJob | undefined,
  pods: Pod[],
  workload: Workload | 'hidden' | undefined,
): Promise<boolean> {
  const { status } = record;
  const { autoWorkspace, hasOwnScheduler } = scope.cluster;
  if (!job || status.startedAt || status.attempt > 1 || pods.some(startOf)) return false;
  const { failed = 0, completedIndexes, terminating } = job.status ?? {};
  if (failed > pods.filter(isOver).length || completedIndexes || terminating) return false;
  if (typeof workload === 'object') return !workload.status?.schedulingStats?.evictions?.length;
  if (!hasOwnScheduler && !(job.metadata.labels?.[QUEUE_LABEL] && workload === 'hidden')) return true;
  if (!pods.length) return false;
  // A command's lists give no time on the cluster's clock.
  const made = job.metadata.creationTimestamp;
  const claim = !made && autoWorkspace ? await getClaim(scope.namespace, claimName(record.id)) : undefined;
  const [since, within] = claim ? [claim.metadata.creationTimestamp, FIRST_POD_AFTER_CLAIM_MS] : [made, FIRST_POD_MS];
  return pods.every(({ metadata }) => Math.abs(Date.parse(metadata.creationTimestamp) - Date.parse(since)) < within);
}
