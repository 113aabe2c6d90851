import type { Run } from '../../../model/run.ts';
import { sweepIdOf } from '../../../model/tasks.ts';
import { sleep } from '../../../system/time.ts';
import { parseRanges } from '../../../text/ranges.ts';
import { tolerate } from '../../../transport/kube/api.ts';
import { stopPods } from '../control.ts';
import { graceSecondsOf } from '../grace.ts';
import { isOver, isRunning, type Pod } from '../objects.ts';
import { rankOf } from '../ranks/parts.ts';
import type { Site } from '../site.ts';
import { controlAt } from './control.ts';

/** What a pod needs to end, after its command's grace. */
const WIND_UP_SECONDS = 5;

/** Stops some tasks of one sweep. A Job cannot leave a task out, so their later pods find their names and exit. */
export async function cancelTasks(site: Site, tasks: Run[]): Promise<void> {
  const { namespace } = site;
  const first = tasks[0] as Run;
  const sweep = { ...first, id: sweepIdOf(first.id), task: undefined };
  const indices = new Set([...parseRanges(sweep.cancelledTasks), ...tasks.map(({ task }) => Number(task))]);
  await controlAt(site).skip(sweep, [...indices]);
  const pods = (await namespace.podsOf(sweep.id)).filter((pod) => indices.has(rankOf(pod)) && !isOver(pod));
  await stopPods(namespace, pods.filter(isRunning));
  // These may have mounted their Secrets already.
  for (const { metadata } of pods.filter((pod) => !isRunning(pod)))
    await namespace.delete('pods', metadata.name).catch(tolerate(403, 404));
}

/** Running tasks are stopped from within first, as ending the Job deletes their pods with their logs. */
export async function cancelSweep(site: Site, sweep: Run): Promise<void> {
  const { namespace, launcher } = site;
  if (!(await controlAt(site).skip(sweep, 'all'))) return;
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
