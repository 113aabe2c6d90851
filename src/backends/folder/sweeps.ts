import type { Run } from '../../model/run.ts';
import { isFinal, type Status } from '../../model/status.ts';
import { isoTime } from '../../model/task-times.ts';
import { TAKEN_BACK_STATUS, taskRuns, tasksWhere, withTaskNews } from '../../model/tasks.ts';
import sweepTask from '../../runner/sweep-task.sh?raw';
import { quote } from '../../text/shell-words.ts';
import type { Observation } from '../backend.ts';
import type { Report } from './reports.ts';
import { WITHDRAWN } from './verdict.ts';

/** The owner of the claim of a task that has been taken back. `sweep-task.sh` knows it too. */
export const TAKEN_BACK = 'taken-back';

/** What a sweep's folder needs besides a job's files. */
export const SWEEP_FILES = { 'sweep-task.sh': sweepTask };

/** Judges each unfinished task as a job of its own. One that has no folder yet has an empty report. */
export async function judgeTasks(
  known: Run,
  reports: Map<string, Report>,
  judge: (task: Run, report: Report) => Status | Promise<Status>,
): Promise<Pick<Observation, 'status' | 'metrics'>> {
  const { now, isCancelled } = reports.get(known.id) as Report;
  const sweep = { ...known, cancelRequested: known.cancelRequested || isCancelled };
  const recordOf = taskRuns(sweep);
  const news: [number, Status][] = [];
  const metrics: [number, string][] = [];
  for (const index of tasksWhere(sweep, ({ state }) => !isFinal(state))) {
    const task = recordOf(index);
    const report = reports.get(task.id) ?? { now };
    if (report.claim === TAKEN_BACK) {
      news.push([index, TAKEN_BACK_STATUS]);
      continue;
    }
    const status: Status = report.claim === WITHDRAWN ? { state: 'cancelled', attempt: 1 } : await judge(task, report);
    const startedAt = status.startedAt ?? isoTime(report.started?.at);
    news.push([index, { ...status, startedAt }]);
    if (isFinal(status.state) && report.metrics) metrics.push([index, report.metrics]);
  }
  return { status: withTaskNews(sweep, news), metrics };
}

/** Shell text that keeps a job or a task from starting, or from starting again. Needs `claim`, and sets `$owner` for a task. */
export function markCancelled({ id, task }: Run, rootWord: string): string {
  const dir = `${rootWord}/jobs/${quote(id)}`;
  const mark = `[ ! -d ${dir} ] || true >${dir}/cancelled\n`;
  return task === undefined ? mark : `mkdir -p ${dir} && claim ${dir}/claim ${WITHDRAWN} || cannot_write\n${mark}`;
}
