import { isFinal } from '../job/status.ts';
import { type Options, withContext } from './context.ts';
import { type Job, toJob } from './job.ts';
import { refresh } from './refresh.ts';

const RECENT_JOBS = 30;

export interface ListOptions extends Options {
  /** Every job ever. By default: those that are not over, and the 30 latest. */
  all?: boolean;
}

/** This user's jobs in all projects, oldest first. It never prompts: a cluster that needs a login gives stale jobs. */
export function list(options: ListOptions = {}): Promise<Job[]> {
  return withContext({ ...options, interactive: false }, async (context) => {
    const open = context.ledger.open();
    await refresh(context, open);
    const active = new Set(open.filter(({ status }) => !isFinal(status.state)).map(({ id }) => id));
    const entries = context.ledger.entries();
    const shown = entries.filter(({ id }, index) => options.all || index < RECENT_JOBS || active.has(id));
    if (shown.length < entries.length)
      context.note(`${entries.length - shown.length} older jobs are left out. --all shows them.`);
    return context.ledger.readAll(shown.map(({ file }) => file).reverse()).map(toJob);
  });
}

/** One job, as it is now. `id` is an id, a unique prefix of one, or a name; without it, the project's latest job. */
export function status(id?: string, options: Options = {}): Promise<Job> {
  return withContext(options, async (context) => {
    const record = context.find(id);
    await refresh(context, [record]);
    return toJob(context.ledger.reread(record));
  });
}
