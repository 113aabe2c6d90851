import { type Config, type EarlierSweep, forEachOf, type JobRequest } from '../config/index.ts';
import { SortieError } from '../errors.ts';
import { publicId } from '../model/race.ts';
import type { JobRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { sweepIdOf, tasksWhere } from '../model/tasks.ts';
import { formatRanges } from '../text/ranges.ts';
import { nameTasks } from '../text/task-names.ts';
import type { Context } from './context.ts';
import { refreshed } from './current.ts';
import { mergedSweep } from './spread/describe.ts';

/** The configuration, with the sweep that the request's `for_each` names. */
export async function withEarlierSweep(context: Context, config: Config, request: JobRequest): Promise<Config> {
  const word = config.earlierSweep ? undefined : forEachOf(config, request);
  if (word === undefined) return config;
  return { ...config, earlierSweep: await findEarlierSweep(context, word) };
}

/** A job as its clusters have it now. A sweep on several of them has the state of all of its tasks. */
export async function currentTasks(context: Context, found: JobRecord): Promise<JobRecord> {
  const record = await refreshed(context, found);
  return record.kind === 'spread' ? mergedSweep(context.ledger, record) : record;
}

/** Of a sweep that is over, only the tasks that succeeded. */
export async function findEarlierSweep(context: Context, word: string): Promise<EarlierSweep> {
  const record = await currentTasks(context, context.find(word));
  const { spec, task, status } = record;
  const id = sweepIdOf(publicId(record));
  if (!spec.sweep || spec.sweep.array) return { id, spec };
  if (task !== undefined) return { id, spec, only: String(task) };
  const left = isFinal(status.state) ? tasksWhere(record, ({ state }) => state !== 'succeeded') : [];
  if (!left.length) return { id, spec };
  const succeeded = tasksWhere(record, ({ state }) => state === 'succeeded');
  if (!succeeded.length)
    throw new SortieError(
      'rejected',
      `No task of ${id} succeeded, so there is none to run for.`,
      `See: sortie why ${id}`,
    );
  context.note(`In ${id}, ${nameTasks(left)} did not succeed, so this job has only ${nameTasks(succeeded)}.`);
  return { id, spec, only: formatRanges(succeeded) };
}
