import { usageError } from '../errors.ts';
import { entryOf } from '../ledger/ledger.ts';
import { type LedgerRecord, type PipelineRecord, stepsOf } from '../model/pipeline.ts';
import { publicId } from '../model/race.ts';
import type { JobRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { type Context, type Options, withContext } from './context.ts';
import { caughtUp, refreshed } from './current.ts';
import { type Job, toJob } from './job.ts';
import { keptRequest } from './kept-request.ts';
import { describe } from './pipeline/describe.ts';
import { refreshSteps } from './pipeline/why.ts';
import { winnerOr } from './race/entrants.ts';
import { refresh } from './reconcile/observe.ts';
import { sortTasks } from './task-table/columns.ts';
import { withMetrics } from './task-table/metrics.ts';

const RECENT_JOBS = 30;

export interface ListOptions extends Options {
  /** Every job ever. By default: those that are not over, and the 30 latest. */
  all?: boolean;
  /** Leave out the query to a cluster that any process has asked within its `poll` interval. */
  relaxed?: boolean;
}

export interface StatusOptions extends Options {
  /** Add the exact script or manifest, as `request`. */
  request?: boolean;
  /** Order a sweep's tasks by a parameter, a metric, or a field such as `state`. */
  sort?: string;
  descending?: boolean;
}

/** This user's jobs in all projects, oldest first. It never prompts: a cluster that needs a login gives stale jobs. */
export function list(options: ListOptions = {}): Promise<Job[]> {
  return withContext({ ...options, interactive: false }, async (context) => {
    const [open, tended] = [context.ledger.open(), context.ledger.tended()];
    const active = [...open, ...tended].filter(({ status }) => !isFinal(status.state)).map(publicId);
    await refresh(context, open, options.relaxed ? 'interval' : 0);
    await Promise.all(tended.map((race) => caughtUp(context, race)));
    return listed(context, options.all, active).map((record) => describe(context.ledger, record));
  });
}

/** The latest jobs, and those with these ids. */
export function listed(context: Context, all: boolean | undefined, ids: string[]): LedgerRecord[] {
  const { files, leftOut } = context.ledger.latest(all ? Number.POSITIVE_INFINITY : RECENT_JOBS, new Set(ids));
  if (leftOut) context.note(`${leftOut} older jobs are left out. --all shows them.`);
  return context.ledger.readAllOfAnyKind(files);
}

/** The ids of the jobs that `list` would give, newest first. It asks no cluster. */
export function recentIds(options: Options = {}): Promise<string[]> {
  return withContext({ ...options, changesNothing: true }, async ({ ledger }) => {
    const { files } = ledger.latest(RECENT_JOBS, new Set(ledger.unfinished().map(publicId)));
    return files.map((file) => entryOf(file).id).reverse();
  });
}

/** One job, as it is now. `id` is an id, a unique prefix of one, or a name; without it, the project's latest job. */
export function status(id?: string, options: StatusOptions = {}): Promise<Job> {
  return withContext(options, async (context) => {
    const { request, descending = false, sort = descending ? 'index' : undefined } = options;
    const found = context.findWhole(id);
    const job = await (found.kind === 'pipeline'
      ? pipelineNow(context, found, request)
      : jobNow(context, found, request));
    if (sort === undefined) return job;
    if (!job.taskCount) throw usageError(`${job.id} is not a sweep, so it has no tasks to sort.`, 'Name a sweep.');
    job.tasks = sortTasks(job.tasks, sort, descending);
    return job;
  });
}

async function jobNow(context: Context, found: JobRecord, wantsRequest: boolean | undefined): Promise<Job> {
  const record = await refreshed(context, found);
  const job = toJob(context.ledger, record);
  if (wantsRequest) job.request = keptRequest(context, record);
  if (job.taskCount) job.tasks = withMetrics(context, record, job.tasks);
  return job;
}

async function pipelineNow(context: Context, found: PipelineRecord, wantsRequest: boolean | undefined): Promise<Job> {
  await refreshSteps(context, found);
  const job = describe(context.ledger, found);
  if (wantsRequest)
    job.request = stepsOf(context.ledger, found)
      .map(({ name, record }) => `# Step ${name}\n${keptRequest(context, winnerOr(context.ledger, record)) ?? ''}`)
      .join('\n');
  return job;
}
