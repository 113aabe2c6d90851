import type { Run } from '../../../model/run.ts';
import { isFinal } from '../../../model/status.ts';
import { taskCount, taskIds } from '../../../model/sweep.ts';
import { tasksWhere } from '../../../model/tasks.ts';
import { tolerate } from '../../../transport/kube/api.ts';
import { parallelismOf, QUEUE_LABEL } from '../manifest.ts';
import type { Namespace } from '../namespace.ts';
import { conditionOf, isRunning } from '../objects.ts';
import { rankOf } from '../ranks/parts.ts';
import { MIN_PARALLELISM } from './fillers.ts';

/**
 * An Indexed Job cannot leave an index out, so a task that was taken back still gets a pod, which exits at once.
 * This spares the cluster those pods where it can: it ends a Job with nothing else left, or else cuts off its last indexes.
 */
export async function dequeueIndexes(namespace: Namespace, sweep: Run, taken: Set<number>): Promise<void> {
  const job = await namespace.getJob(sweep.id);
  if (!job || ['Complete', 'Failed', 'FailureTarget'].some((type) => conditionOf(job, type))) return;
  const change = (body: object): Promise<unknown> =>
    namespace.patch('jobs', sweep.id, body).catch(tolerate(400, 403, 404, 409, 422));
  const open = tasksWhere(sweep, ({ state }, task) => !isFinal(state) && !taken.has(task)).length;
  // Without a workspace, the pod of a task that has ended may hold its outputs.
  if (!open && !(await namespace.podsOf(sweep.id)).some((pod) => isRunning(pod) && !taken.has(rankOf(pod)))) {
    const ending = { activeDeadlineSeconds: 0 };
    // A deadline starts only with admission, which a Job of no pods gets without quota.
    const emptying = { metadata: { annotations: { [MIN_PARALLELISM]: null } }, spec: { ...ending, parallelism: 0 } };
    if (!(job.spec.suspend && (await change(emptying)))) await change({ spec: ending });
    return;
  }
  // Kueue would evict a Job whose size changes. And Kubernetes changes the completions only along with the parallelism.
  const kept = taskIds(sweep.spec).findLastIndex((task) => !taken.has(task)) + 1;
  const isQueued = job.metadata.labels?.[QUEUE_LABEL] || job.spec.suspend;
  if (
    !isQueued &&
    open <= parallelismOf(sweep.spec) &&
    kept < Math.min(taskCount(sweep.spec), job.spec.completions ?? 0)
  )
    await change({ spec: { completions: kept, parallelism: kept } });
}
