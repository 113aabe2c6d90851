import { countOf } from '../text/format.ts';
import { groupBy } from '../text/groups.ts';
import { formatRanges, parseRanges } from '../text/ranges.ts';
import { partId, splitId } from './id.ts';
import { nodeCount } from './ranks.ts';
import type { Placement, Run } from './run.ts';
import { isFinal, type JobState, type Status, supersedes, type TaskGroup } from './status.ts';
import { isArray, positionOf, taskCount, taskIds } from './sweep.ts';
import { formatSpans, isoTime, parseSpans, type Span, secondsOf } from './task-times.ts';

/** What the copies of all of a sweep's tasks may keep on a shared disk. */
const SHARED_FILES = 20_000;
const SHARED_BYTES = 256 * 1024 ** 2;
const COUNTED: JobState[] = ['running', 'starting', 'queued', 'succeeded', 'failed', 'cancelled', 'lost'];

export function isSweep({ spec, task }: Pick<Run, 'spec' | 'task'>): boolean {
  return spec.sweep !== undefined && task === undefined;
}

/** Whether each task unpacks on its node's own disk, and not beside its log. */
export function unpacksOnNode({ spec, snapshot }: Pick<Run, 'spec' | 'snapshot'>): boolean {
  return spec.sweep?.taskFolder === 'node' && snapshot !== undefined && nodeCount(spec) === 1;
}

/** Whether each task, at its end, removes the snapshot's files that it has left unchanged. */
export function trimsTaskFolders({ spec, snapshot }: Pick<Run, 'spec' | 'snapshot'>): boolean {
  if (!spec.sweep || isArray(spec) || spec.sweep.taskFolder || !snapshot || nodeCount(spec) > 1) return false;
  const count = taskCount(spec);
  return snapshot.files * count > SHARED_FILES || snapshot.bytes * count > SHARED_BYTES;
}

/** The position of the first task that no array holds yet, unless none from there on is still to run here. */
export function firstUnsent(sweep: Pick<Run, 'spec' | 'placement' | 'takenBack'>): number | undefined {
  const next = positionsSent(sweep);
  return next < taskCount(sweep.spec) && next < positionsToSend(sweep) ? next : undefined;
}

/** How many positions the arrays must cover. The tasks beyond them have all been taken back. */
export function positionsToSend({ spec, takenBack }: Pick<Run, 'spec' | 'takenBack'>): number {
  const taken = new Set(parseRanges(takenBack));
  return taskIds(spec).findLastIndex((task) => !taken.has(task)) + 1;
}

/** Whether the scheduler has been given this task. */
export function isSent(sweep: Pick<Run, 'spec' | 'placement'>, task: number): boolean {
  return positionOf(sweep.spec, task) < positionsSent(sweep);
}

function positionsSent({ placement }: Pick<Run, 'placement'>): number {
  return placement?.arrays ? (placement.arrays.at(-1)?.last ?? -1) + 1 : Number.POSITIVE_INFINITY;
}

/** By task, ascending. Many tasks share one status, so one that has started has the sweep's time; `taskRuns` gives its own. */
export function taskStatuses({ spec, status }: Pick<Run, 'spec' | 'status'>): Map<number, Status> {
  const { state, reason, startedAt, endedAt } = status;
  const untold: Status = isFinal(state)
    ? { state, reason, attempt: 1, endedAt }
    : { state: state === 'submitting' ? state : 'queued', attempt: 1 };
  const ids = taskIds(spec);
  const statuses = new Map<number, Status>();
  for (const task of ids) statuses.set(task, untold);
  for (const { indices, hasStarted, ...own } of status.tasks ?? []) {
    const shared = { ...own, startedAt: hasStarted ? startedAt : undefined };
    for (const task of parseRanges(indices, Number(ids.at(-1)) + 1)) if (statuses.has(task)) statuses.set(task, shared);
  }
  return statuses;
}

function taskSpans({ spec, status }: Pick<Run, 'spec' | 'status'>): Map<number, Span> {
  const ids = taskIds(spec);
  const spans = new Map<number, Span>();
  for (const [at, span] of parseSpans(status.taskTimes).entries()) if (span) spans.set(ids[at] as number, span);
  return spans;
}

/** Gives stand-ins for a sweep's tasks, which pass for jobs of their own wherever one is read or followed. */
export function taskRuns<T extends Run>(sweep: T): (task: number) => T {
  const statuses = taskStatuses(sweep);
  const spans = taskSpans(sweep);
  const cancelled = new Set(parseRanges(sweep.cancelledTasks));
  const collected = new Set(parseRanges(sweep.collectedTasks));
  return (task) => {
    const status = statuses.get(task) as Status;
    const { start, end } = spans.get(task) ?? {};
    // An older record has only the sweep's times.
    const startedAt = isoTime(start) ?? status.startedAt;
    const endedAt = isFinal(status.state) ? (isoTime(end) ?? sweep.status.endedAt) : undefined;
    return {
      ...sweep,
      id: partId(sweep.id, task),
      task,
      status: startedAt || endedAt ? { ...status, startedAt, endedAt } : status,
      placement: placementOf(sweep, task),
      cancelRequested: sweep.cancelRequested || cancelled.has(task),
      collected: collected.has(task),
    };
  };
}

/** On Slurm, a task has a native id of its own. */
function placementOf({ cluster, spec, placement }: Run, task: number): Placement | undefined {
  if (!placement) return undefined;
  if (isArray(spec) && cluster.type === 'slurm') return { ...placement, nativeId: `${placement.nativeId}_${task}` };
  const position = positionOf(spec, task);
  const array = placement.arrays?.find(({ first, last }) => first <= position && position <= last);
  return array ? { ...placement, nativeId: `${array.nativeId}_${position - array.first}` } : placement;
}

/** The id of the record that is stored. */
export function sweepIdOf(id: string): string {
  return splitId(id).whole;
}

/** The sweep's status after news of some of its tasks. A task only moves forward, as a job does. */
export function withTaskNews(
  sweep: Pick<Run, 'spec' | 'status' | 'cancelRequested'>,
  news: Iterable<[number, Status]>,
  now = new Date().toISOString(),
): Status {
  const byTask = taskStatuses(sweep);
  const spans = taskSpans(sweep);
  for (const [task, status] of news) {
    const known = byTask.get(task);
    if (!known || !supersedes(status, known)) continue;
    // The pod that finds its task taken back may have been seen to run.
    if (status.isTakenBack) {
      byTask.set(task, status);
      spans.delete(task);
      continue;
    }
    // A task that waits for its next attempt has files all the same.
    byTask.set(task, { ...status, startedAt: status.startedAt ?? known.startedAt });
    const start = secondsOf(status.startedAt) ?? spans.get(task)?.start;
    const end = isFinal(status.state) ? secondsOf(status.endedAt ?? now) : undefined;
    if (start ?? end) spans.set(task, { start, end });
  }
  const statuses = [...byTask.values()];
  const times = (field: 'startedAt' | 'endedAt'): string[] =>
    [...new Set(statuses.flatMap((status) => status[field] ?? []))].sort();
  const common = {
    attempt: 1,
    startedAt: times('startedAt')[0],
    tasks: groupTasks(byTask),
    taskTimes: formatSpans(taskIds(sweep.spec).map((task) => spans.get(task))),
    detail: tally(statuses),
  };
  const open = statuses.filter(({ state }) => !isFinal(state));
  if (open.length) {
    const isActive = open.some(({ state }) => state !== 'queued' && state !== 'submitting');
    const why = isActive ? undefined : open.find(({ detail }) => detail);
    return {
      ...common,
      state: common.startedAt ? 'running' : isActive ? 'starting' : 'queued',
      detail: why ? `${common.detail} ${why.detail}` : common.detail,
      waitReason: why?.waitReason,
    };
  }
  const worst = ['failed', 'lost', 'cancelled']
    .map((state) => statuses.find((status) => status.state === state))
    .find(Boolean);
  const ending: Pick<Status, 'state' | 'reason' | 'commandCode'> =
    worst && sweep.cancelRequested ? { state: 'cancelled' } : (worst ?? { state: 'succeeded', commandCode: 0 });
  const { state, reason, commandCode } = ending;
  const lastEnd = [...spans.values()].reduce((last, { end = 0 }) => Math.max(last, end), 0);
  const endedAt = [times('endedAt').at(-1), isoTime(lastEnd)].filter(Boolean).sort().at(-1) ?? now;
  return { ...common, state, reason, commandCode, endedAt };
}

/** The sweep's status when all of its unfinished tasks end in one way. */
export function endingAllTasks(sweep: Run, ending: Status): Status {
  const open = tasksWhere(sweep, ({ state }) => !isFinal(state));
  const status = withTaskNews(
    sweep,
    open.map((task) => [task, ending]),
  );
  return { ...status, detail: [status.detail, ending.detail].filter(Boolean).join(' ') };
}

function groupTasks(statuses: Map<number, Status>): TaskGroup[] {
  const groups = groupBy(statuses.keys(), (task) => JSON.stringify(sharedPart(statuses.get(task) as Status)));
  return [...groups].map(([key, tasks]) => ({ indices: formatRanges(tasks), ...JSON.parse(key) }));
}

function sharedPart(status: Status): Omit<TaskGroup, 'indices'> {
  const { state, attempt, reason, commandCode, detail, waitReason, isLogCut, overSince, instance } = status;
  const flags = { hasStarted: status.startedAt ? true : undefined, isTakenBack: status.isTakenBack };
  return { state, attempt, reason, commandCode, detail, waitReason, isLogCut, overSince, instance, ...flags };
}

function tally(statuses: Status[]): string {
  const counts = COUNTED.map((state) => [statuses.filter((status) => status.state === state).length, state]);
  return `${countOf(statuses.length, 'task')}: ${counts.flatMap(([count, state]) => (count ? `${count} ${state}` : [])).join(', ')}.`;
}

export function withTasks(ranges: string | undefined, tasks: number[]): string {
  return formatRanges([...new Set([...parseRanges(ranges), ...tasks])].sort((a, b) => a - b));
}

/** The ids of the tasks whose status fits. */
export function tasksWhere(
  sweep: Pick<Run, 'spec' | 'status'>,
  fits: (status: Status, task: number) => unknown,
): number[] {
  const tasks: number[] = [];
  for (const [task, status] of taskStatuses(sweep)) if (fits(status, task)) tasks.push(task);
  return tasks;
}

/** How many tasks the scheduler has that are not over. */
export function openSentTasks(sweep: Run): number {
  return tasksWhere(sweep, ({ state }, task) => isSent(sweep, task) && !isFinal(state)).length;
}

export const TAKEN_BACK_STATUS: Status = { state: 'cancelled', attempt: 1, isTakenBack: true };

/** Ascending: the tasks that the record knows to have been taken back. */
export function takenBackTasks(sweep: Pick<Run, 'spec' | 'status' | 'takenBack'>): number[] {
  const recorded = new Set(parseRanges(sweep.takenBack));
  return tasksWhere(sweep, ({ isTakenBack }, task) => isTakenBack || recorded.has(task));
}

/**
 * What each backend's `takeBack` has in common. `take` is asked only for tasks that may be yet to start, as the cluster may
 * have forgotten the others. Its answer may have more than those.
 */
export async function takeBackWith(
  sweep: Run,
  tasks: number[],
  take: (asked: number[]) => Promise<number[]>,
): Promise<number[]> {
  const wanted = new Set(tasks);
  const known = new Set(takenBackTasks(sweep));
  const cancelled = new Set(parseRanges(sweep.cancelledTasks));
  const asked = tasksWhere(
    sweep,
    ({ startedAt }, task) => wanted.has(task) && !known.has(task) && !cancelled.has(task) && !startedAt,
  );
  for (const task of asked.length ? await take(asked) : []) known.add(task);
  return taskIds(sweep.spec).filter((task) => wanted.has(task) && known.has(task));
}
