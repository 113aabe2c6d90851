import { sum } from '../../model/capacity.ts';
import type { RunRecord } from '../../model/record.ts';
import { failedBeforeCommand } from '../../model/status.ts';
import { taskIds } from '../../model/sweep.ts';
import { parseSpans } from '../../model/task-times.ts';
import { taskStatuses } from '../../model/tasks.ts';

/** This many false starts in a row are no accident. */
export const MANY_FALSE_STARTS = 3;

/** How a lane's tasks have ended. A false start is a task that failed before its command, as for its image or `setup`. */
export interface Outcomes {
  /** How many of the others have both of their times, and the seconds that they took in all. */
  timed: { count: number; seconds: number };
  /** When the last of the others ended, in seconds since 1970. It is negative while none has. */
  lastTrueEnd: number;
  /** The false starts since then. */
  falseStarts: number;
  /** Since when the pods of one of its shards cannot start. */
  stuckSince: string | undefined;
  /** Whether more tasks would most likely fail there. Such a lane looks fast, as it soon has none left. */
  isFailing: boolean;
}

export function outcomesOf(runs: RunRecord[]): Outcomes {
  const [seconds, falseEnds]: [number[], number[]] = [[], []];
  let lastTrueEnd = -1;
  for (const run of runs) {
    const statuses = taskStatuses(run);
    const spans = parseSpans(run.status.taskTimes);
    for (const [at, task] of taskIds(run.spec).entries()) {
      const status = statuses.get(task);
      const { start, end = 0 } = spans[at] ?? {};
      if (status && failedBeforeCommand(status)) falseEnds.push(end);
      else {
        if (start && end) seconds.push(end - start);
        if (status?.state === 'succeeded' || status?.state === 'failed') lastTrueEnd = Math.max(lastTrueEnd, end);
      }
    }
  }
  const falseStarts = falseEnds.filter((end) => end > lastTrueEnd).length;
  const [stuckSince] = runs.flatMap((run) => stuckSinceOf(run) ?? []).sort();
  const isFailing = Boolean(stuckSince) || falseStarts >= (lastTrueEnd < 0 ? 1 : MANY_FALSE_STARTS);
  return { timed: { count: seconds.length, seconds: sum(seconds) }, lastTrueEnd, falseStarts, stuckSince, isFailing };
}

export function stuckSinceOf({ status }: RunRecord): string | undefined {
  const has = (wanted: string): boolean => Boolean(status.tasks?.some(({ state }) => state === wanted));
  return has('starting') && !has('running') ? status.stuckSince : undefined;
}
