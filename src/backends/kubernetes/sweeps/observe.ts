import { mostAttempts } from '../../../model/attempts.ts';
import { partId } from '../../../model/id.ts';
import type { Run } from '../../../model/run.ts';
import { isFinal, type Status } from '../../../model/status.ts';
import { TAKEN_BACK_STATUS, taskRuns, tasksWhere, withTaskNews } from '../../../model/tasks.ts';
import { inTurns } from '../../../system/turns.ts';
import { groupBy } from '../../../text/groups.ts';
import { parseRanges } from '../../../text/ranges.ts';
import type { Observation } from '../../backend.ts';
import type { Chores } from '../chores.ts';
import { endHolds, stopPods } from '../control.ts';
import { exitOf, metricsOf, type PodExit } from '../exit-record.ts';
import { exitInMark, lastMark, takeTurns } from '../last-mark.ts';
import {
  conditionOf,
  isOver,
  isRunning,
  type KubeJob,
  mayHaveStarted,
  type Pod,
  startOf,
  stateOf,
} from '../objects.ts';
import type { PodAccess } from '../pod-access.ts';
import { isFiller, rankOf } from '../ranks/parts.ts';
import type { Store } from '../store.ts';
import { type Evidence, type Verdict, verdict, verdictOfPods } from '../verdict.ts';
import { taskAt } from './fillers.ts';
import { areTakenBack, hasLeftAsTaken, tasksNotedAsTaken } from './taken.ts';
import { takesTurns } from './turns.ts';

const AT_ONCE = 8;
const NO_WAIT = { detail: undefined, waitReason: undefined };

/** Judges each task of an Indexed Job as a job of one pod. */
export async function observeSweep(
  access: PodAccess,
  store: Store,
  sweep: Run,
  { job, pods: allPods, workload, now }: Pick<Evidence, 'job' | 'pods' | 'workload' | 'now'>,
  chores: Chores,
): Promise<Verdict & Pick<Observation, 'metrics'>> {
  const recordOf = taskRuns(sweep);
  const podsOfTask = groupBy(
    allPods.filter((pod) => !isFiller(pod)),
    rankOf,
  );
  const taken = new Set([...parseRanges(sweep.takenBack), ...tasksNotedAsTaken(sweep.spec, job)]);
  for (const [task, own] of podsOfTask) if (areTakenBack(job, own, store.keepsFiles)) taken.add(task);
  const pods = allPods.filter((pod) => !isFiller(pod) && !taken.has(rankOf(pod)));
  // A pod that could not even take a task tells why the tasks have none.
  const thwarted = allPods.filter((pod) => isFiller(pod) && exitOf(pod)?.cause === 'setup').slice(-1);
  const running = pods.filter(isRunning);
  const isPending = (pod: Pod): boolean => !isRunning(pod) && !isOver(pod);
  const pending = pods.find(isPending) ?? (running.length ? undefined : allPods.find(isPending));
  // Where only fillers have pods yet, what keeps one from starting keeps the tasks too.
  const standIns = pending && !pods.includes(pending) && !pending.metadata.deletionTimestamp ? [pending] : [];
  const troubled = pending ?? (running.length || (job?.spec.suspend && typeof workload === 'object') ? undefined : job);
  const [events, logged] = await Promise.all([
    troubled ? access.eventsOf(troubled.metadata.uid) : [],
    store.keepsFiles ? new Map<Pod, PodExit>() : loggedExits(access, sweep, running),
  ]);
  const jobOf = taskViews(job, mostAttempts(sweep.spec) ?? 1);
  const isWaiting = (index: number): boolean => jobOf(index, [])?.status?.conditions?.length === 0;

  const judge = (index: number): Verdict => {
    const known = recordOf(index);
    const own = podsOfTask.get(index) ?? [];
    const last = own.at(-1);
    // A client listed it just as its first attempt began, and did not live to take that back.
    if (last && hasLeftAsTaken(last)) return { ...known.status, state: 'cancelled', ...NO_WAIT };
    const settled = verdictOfPods(known, own, last && logged.get(last));
    if (settled) return settled;
    if (known.cancelRequested && !own.some(isRunning))
      return own.some(mayHaveStarted) ? known.status : { ...known.status, state: 'cancelled', ...NO_WAIT };
    const seen = verdict({
      known,
      job: jobOf(index, own),
      pods: own.length ? own : isWaiting(index) ? standIns : thwarted,
      workload,
      events: !last || last === pending ? events : [],
      now,
    });
    return seen.state === 'starting' && (last ? isOver(last) : !(standIns.length && seen.detail))
      ? { ...seen, state: 'queued', waitReason: 'limit', detail: 'It waits for its turn.' }
      : seen;
  };
  const open = tasksWhere(sweep, ({ state }) => !isFinal(state));
  const verdicts = open.flatMap((index) => (taken.has(index) ? [] : [[index, judge(index)] as const]));
  // A task's pod may have run and gone while nobody looked.
  const isUnseen = ([index, { state, startedAt }]: (typeof verdicts)[number]): boolean =>
    isFinal(state) && !startedAt && !podsOfTask.get(index)?.some(startOf);
  const withFolders = verdicts.some(isUnseen) ? await store.tasksWithFolders?.(sweep) : undefined;
  const news = await inTurns(verdicts, AT_ONCE, async ([index, { trouble: _, ...seen }]): Promise<[number, Status]> => {
    const own = podsOfTask.get(index) ?? [];
    const ran = own.findLast(startOf);
    seen.startedAt ??= startOf(ran);
    if (isFinal(seen.state)) seen.instance ??= ran?.metadata.uid;
    const hasFolder = isFinal(seen.state) && withFolders?.has(index);
    const mayHaveRun = own.length > 0 || seen.state === 'succeeded' || seen.startedAt || hasFolder;
    const status = isFinal(seen.state) && mayHaveRun ? await store.settle(recordOf(index), seen, own) : seen;
    // Only a task that has started has its files listed.
    if (hasFolder) status.startedAt ??= sweep.submittedAt;
    // Only the copy of a pod's log goes by it, and it would keep tasks from sharing a line of the record.
    return [index, store.keepsFiles ? { ...status, instance: undefined } : status];
  });

  for (const index of open) if (taken.has(index)) news.push([index, TAKEN_BACK_STATUS]);

  const isOpen = new Set(news.flatMap(([index, { state }]) => (isFinal(state) ? [] : index)));
  const holdsInVain = (pod: Pod): boolean =>
    Boolean(recordOf(rankOf(pod)).collected) || (logged.get(pod)?.outputs === 'held' && isOpen.has(rankOf(pod)));
  const holding = running.filter(holdsInVain);
  if (holding.length) chores.add('end holds', () => endHolds(access, holding));
  const cancelled = running.filter((pod) => recordOf(rankOf(pod)).cancelRequested && !logged.has(pod));
  if (cancelled.length) chores.add('stop cancelled tasks', () => stopPods(access, cancelled));

  const stuck = verdicts.find(([, { trouble }]) => trouble)?.[1];
  // While any task runs, the trouble is not the whole sweep's.
  const trouble = stuck?.trouble && !running.length ? { ...stuck.trouble, detail: stuck.detail } : undefined;
  const metrics = news.flatMap(([index]): [number, string][] => {
    const text = isOpen.has(index) ? undefined : podsOfTask.get(index)?.slice(-1).map(metricsOf)[0];
    return text ? [[index, text]] : [];
  });
  const stuckSince =
    trouble || pending ? (sweep.status.stuckSince ?? (trouble && new Date(now).toISOString())) : undefined;
  return { ...withTaskNews(sweep, news), stuckSince, trouble, metrics };
}

/** A pod that holds outputs looks like any other that runs. */
async function loggedExits(access: PodAccess, sweep: Run, running: Pod[]): Promise<Map<Pod, PodExit>> {
  const exits = new Map<Pod, PodExit>();
  const look = async (pod: Pod): Promise<void> => {
    const exit = exitInMark(await lastMark(access, partId(sweep.id, rankOf(pod)), pod, undefined));
    if (exit) exits.set(pod, exit);
  };
  await Promise.all(takeTurns(running).now.map(look));
  return exits;
}

/** The Job as it would be if it had only one task. Its lists of indexes outlast the pods. */
function taskViews(job: KubeJob | undefined, attempts: number): (index: number, pods: Pod[]) => KubeJob | undefined {
  const tasksIn = (ranges: string | undefined): Set<number> =>
    new Set(job && parseRanges(ranges).map((index) => taskAt(job.metadata, index)));
  const completed = tasksIn(job?.status?.completedIndexes);
  const failed = tasksIn(job?.status?.failedIndexes);
  const whole =
    conditionOf(job, 'Failed') ??
    conditionOf(job, 'FailureTarget') ??
    (job?.hidesOutcome ? conditionOf(job, 'Complete') : undefined);
  // Where pods take turns there are no such lists. A pod exits 0 if it is its task's last, and its record tells the rest.
  const isLast = (pod: Pod): boolean => takesTurns(pod) && stateOf(pod).terminated?.exitCode === 0;
  return (index, pods) => {
    const own = completed.has(index) ? 'Complete' : failed.has(index) || pods.some(isLast) ? 'Failed' : undefined;
    const conditions = own ? [{ type: own, status: 'True' }] : whole ? [whole] : [];
    // After the last attempt no pod follows, though the Job has yet to list the index.
    const ended = pods.filter(isOver).length;
    return job && { ...job, status: { conditions, failed: ended < attempts ? ended : 0 } };
  };
}
