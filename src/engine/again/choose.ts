/** What a rerun and a resume take of the earlier job: which of its tasks, and whose files they start with. */
import type { RerunChoices } from '../../config/index.ts';
import { usageError } from '../../errors.ts';
import { publicId } from '../../model/race.ts';
import { isRun, type JobRecord } from '../../model/record.ts';
import { failedBeforeCommand, isFinal, type Status } from '../../model/status.ts';
import { isArray } from '../../model/sweep.ts';
import { isSweep, sweepIdOf, tasksWhere } from '../../model/tasks.ts';
import { nameTasks } from '../../text/task-names.ts';
import type { Context } from '../context.ts';
import type { EarlierJob } from './earlier.ts';

export interface Choice extends Pick<RerunChoices, 'tasks' | 'keepsIndices' | 'boundTo'> {
  resumes?: string;
  /** To be said once the request is found to be sound. */
  notes: string[];
}

const endedBadly = ({ state }: Status): boolean => isFinal(state) && state !== 'succeeded';

export function chooseForRerun(context: Context, { id, record }: EarlierJob, failed: boolean | undefined): Choice {
  const { spec, task, status } = record;
  const start = startingFrom(context, record, spec.resumes);
  const notes = spec.resumes ? [`As ${id} did, this job starts with the files of ${spec.resumes}.`] : [];
  if (!isSweep(record)) {
    if (failed && status.state === 'succeeded')
      throw usageError(`${id} succeeded.`, 'To run it again all the same, leave out --failed.');
    if (failed && !isFinal(status.state))
      throw usageError(`${id} is not over.`, 'To run a second copy, leave out --failed.');
    return { ...start, tasks: task === undefined ? undefined : [task], notes };
  }
  if (!failed) return { ...start, notes };
  const tasks = tasksWhere(record, endedBadly);
  if (!tasks.length) throw usageError(`No task of ${id} has failed.`, 'To run all of them again, leave out --failed.');
  const how = isArray(spec)
    ? 'in a fresh copy of the project'
    : start.boundTo
      ? 'with their indices'
      : 'numbered from 0';
  notes.push(`Running ${nameTasks(tasks)} of ${id} again, ${how}.${leftOut(record)}`);
  return { ...start, tasks, notes };
}

/** `awaited` are the jobs that the new one is to wait for. */
export function chooseForResume(
  context: Context,
  { id, record }: EarlierJob,
  { all, awaited }: { all: boolean | undefined; awaited: string[] },
): Choice {
  const { spec, task, status } = record;
  if (all && !isSweep(record)) throw usageError(`--all would have no effect: ${id} is not a sweep.`, 'Leave it out.');
  const isAwaited = awaited.some((word) => [id, sweepIdOf(id)].includes(publicId(context.find(word))));
  const takesOpen = isAwaited && !isFinal(status.state);
  const isChosen = (own: Status): boolean => (takesOpen ? own.state !== 'succeeded' : endedBadly(own));
  const tasks = isSweep(record) && !all ? tasksWhere(record, isChosen) : undefined;
  // An array's other tasks would still write to the one folder.
  const hasEndedTasks = tasks?.length && !isArray(spec);
  if (!isFinal(status.state) && !isAwaited && !hasEndedTasks)
    throw usageError(
      `${id} is not over${record.staleBecause ? ', as far as is known' : ''}, so its files may still change.`,
      `Stop it first, with sortie cancel ${id}. Or go on once it has ended: sortie resume ${id} --after-any ${id}`,
    );
  if (tasks && !tasks.length)
    throw usageError(`Every task of ${id} has succeeded.`, 'To go on from each all the same, add --all.');

  const resumes = neverRan(record) ? spec.resumes : id;
  const notes = [
    resumes !== id && `${id} never ran, so this job starts ${resumes ? `with the files of ${resumes}` : 'afresh'}.`,
    tasks && `Resuming ${nameTasks(tasks)} of ${id}.${takesOpen ? '' : leftOut(record)}`,
    !isSweep(record) &&
      status.state === 'succeeded' &&
      `${id} has succeeded. This job goes on from its files all the same.`,
  ].flatMap((note) => note || []);
  const chosen = task === undefined ? tasks : [task];
  return { ...startingFrom(context, record, resumes), tasks: chosen, keepsIndices: true, notes };
}

function startingFrom(context: Context, { spec }: JobRecord, resumes: string | undefined): Omit<Choice, 'notes'> {
  const source = resumes === undefined ? undefined : context.find(resumes);
  const isPerTask = source && isSweep(source) && !isArray(source.spec);
  return { resumes, boundTo: isPerTask ? resumes : spec.forEach };
}

/** A job that is `lost` may have run unseen. */
function neverRan(record: JobRecord): boolean {
  const { state, reason, attempt, startedAt } = record.status;
  if (!isFinal(state) || state === 'succeeded' || state === 'lost' || attempt > 1) return false;
  if (isSweep(record)) return !startedAt && (state === 'cancelled' || failedBeforeCommand({ reason }));
  return !isRun(record) || failedBeforeCommand({ reason }) || (state === 'cancelled' && !startedAt);
}

function leftOut({ status }: JobRecord): string {
  return isFinal(status.state) ? '' : ' Tasks that are not over yet are left out.';
}
