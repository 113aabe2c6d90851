import type { JobSpec } from '../../../model/spec.ts';
import { tasksAt } from '../../../model/sweep.ts';
import { exitOf } from '../exit-record.ts';
import { QUEUE_LABEL } from '../manifest.ts';
import { conditionOf, type KubeJob, type Pod } from '../objects.ts';

/** Starts the names of a Job's annotations that list, by their positions, the tasks which are certain never to start in it. */
export const TAKEN_ANNOTATION = 'sortie/taken-';

/** The controller counts an index's earlier pods in these, and keeps each until it has made the next. */
const FAILURE_COUNTS = ['job-index-failure-count', 'job-index-ignored-failure-count'];

export function tasksNotedAsTaken(spec: JobSpec, job: KubeJob | undefined): number[] {
  return Object.entries(job?.metadata.annotations ?? {}).flatMap(([name, positions]) =>
    name.startsWith(TAKEN_ANNOTATION) ? tasksAt(spec, positions) : [],
  );
}

/** Whether the pod found that its task was to be taken back, and so ran nothing. */
export function hasLeftAsTaken(pod: Pod): boolean {
  return exitOf(pod)?.cause === 'takenback';
}

/** Whether a task's pods prove that it has had no attempt, and gets none. On a workspace, they have looked for its folder. */
export function areTakenBack(job: KubeJob | undefined, pods: Pod[], keepsFiles: boolean): boolean {
  if (!pods.some(hasLeftAsTaken)) return false;
  return keepsFiles || (pods.every(hasLeftAsTaken) && isFirstOfIndex(pods[0] as Pod) && !mayHaveLostPods(job));
}

export function isFirstOfIndex({ metadata }: Pod): boolean {
  return FAILURE_COUNTS.every((name) => !Number(metadata.annotations?.[`batch.kubernetes.io/${name}`] ?? 0));
}

/** Suspending a Job deletes its pods without a count. Kueue changes a Job's spec once to admit it, and again to evict it. */
export function mayHaveLostPods(job: KubeJob | undefined): boolean {
  if (!job) return true;
  const { labels, generation = Number.POSITIVE_INFINITY } = job.metadata;
  if (labels?.[QUEUE_LABEL]) return generation > (job.spec.suspend ? 1 : 2);
  return Boolean(job.spec.suspend || conditionOf(job, 'Suspended') || conditionOf(job, 'Suspended', 'False'));
}
