import type { Run } from '../../../model/run.ts';
import { sweepIdOf } from '../../../model/tasks.ts';
import { sleep } from '../../../system/time.ts';
import { parseRanges } from '../../../text/ranges.ts';
import { tolerate } from '../../../transport/kube/api.ts';
import { skipSecretName } from '../bundle.ts';
import { stopPods } from '../control.ts';
import { graceSecondsOf } from '../grace.ts';
import type { Namespace } from '../namespace.ts';
import { isOver, isRunning, type Pod } from '../objects.ts';
import { rankOf } from '../ranks/parts.ts';
import { ownedSecret } from '../secrets.ts';
import type { Site } from '../site.ts';

/** What a pod needs to end, after its command's grace. */
const WIND_UP_SECONDS = 5;

/** Stops some tasks of one sweep. An Indexed Job cannot leave an index out, so their later pods find their names and exit. */
export async function cancelTasks(namespace: Namespace, tasks: Run[]): Promise<void> {
  const { id, cancelledTasks } = tasks[0] as Run;
  const indices = new Set([...parseRanges(cancelledTasks), ...tasks.map(({ task }) => Number(task))]);
  await writeSkipList(namespace, sweepIdOf(id), [...indices].join('\n'));
  const pods = (await namespace.podsOf(sweepIdOf(id))).filter((pod) => indices.has(rankOf(pod)) && !isOver(pod));
  await stopPods(namespace, pods.filter(isRunning));
  // These may have mounted their Secrets already.
  for (const { metadata } of pods.filter((pod) => !isRunning(pod)))
    await namespace.delete('pods', metadata.name).catch(tolerate(403, 404));
}

/** Running tasks are stopped from within first, as ending the Job deletes their pods with their logs. */
export async function cancelSweep({ namespace, launcher }: Site, sweep: Run): Promise<void> {
  if (!(await writeSkipList(namespace, sweep.id, 'all'))) return;
  const running = (await namespace.podsOf(sweep.id)).filter(isRunning);
  await stopPods(namespace, running);
  const isStopping = (pod: Pod): boolean =>
    isRunning(pod) && running.some(({ metadata }) => metadata.uid === pod.metadata.uid);
  const deadline = Date.now() + (graceSecondsOf(sweep.spec) + WIND_UP_SECONDS) * 1000;
  for (; Date.now() < deadline; await sleep(500))
    if (!running.length || !(await namespace.podsOf(sweep.id)).some(isStopping)) break;
  // A suspended Job has no deadline, and no pods to keep.
  const isSuspended = (await namespace.getJob(sweep.id))?.spec.suspend;
  await (isSuspended && !sweep.status.startedAt
    ? launcher.delete(sweep)
    : launcher.giveUp(sweep, 'rejected: It was cancelled.'));
}

/** Gives whether the Job is still there. */
async function writeSkipList(namespace: Namespace, id: string, skip: string): Promise<boolean> {
  const owner = await namespace.getJob(id);
  if (!owner) return false;
  const body = ownedSecret(owner, skipSecretName(id), { skip: `${skip}\n` });
  const created = await namespace.create('secrets', body).catch(tolerate(409));
  if (!created) await namespace.patch('secrets', skipSecretName(id), body);
  return true;
}
