import { usageError } from '../../errors.ts';
import { status, tasksCsv } from '../../index.ts';
import { jobDetails } from '../render.ts';
import { taskTable } from '../render-tasks.ts';
import type { Session } from '../session.ts';

export interface StatusFlags {
  request?: boolean;
  sort?: string;
  desc?: boolean;
  csv?: boolean;
  all?: boolean;
}

export async function statusCommand(
  { terminal, options }: Session,
  id: string | undefined,
  flags: StatusFlags,
): Promise<void> {
  const { request, sort, desc, csv } = flags;
  if (csv && (terminal.json || request))
    throw usageError(`--csv and ${request ? '--request' : '--json'} both want stdout.`, 'Give one of them.');
  const job = await status(id, { ...options, request, sort, descending: desc });
  if (csv && !job.taskCount) throw usageError(`${job.id} is not a sweep, so it has no table to export.`, 'Try --json.');
  if (request && job.request === null) terminal.say(`No request has been kept for ${job.id}.`, terminal.err.yellow);
  if (csv && job.stale) terminal.say(`Stale: ${job.staleBecause}`, terminal.err.yellow);
  if (terminal.json || request || csv)
    return terminal.result(job, () => (csv ? tasksCsv(job.tasks) : (job.request ?? '')));
  const tasks = job.taskCount ? taskTable(job.tasks, flags, terminal.out) : undefined;
  terminal.result(job, () => jobDetails(job, terminal.out, flags.all) + (tasks ? `\n${tasks.text}` : ''));
  if (tasks?.leftOut) terminal.say(tasks.leftOut, terminal.err.dim);
}
