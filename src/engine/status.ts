import { isEntrantId, publicId } from '../job/race.ts';
import { isFinal } from '../job/status.ts';
import { type Options, withContext } from './context.ts';
import { type Job, toJob } from './job.ts';
import { caughtUp, refreshed } from './race/spectate.ts';
import { refresh } from './refresh.ts';

const RECENT_JOBS = 30;

export interface ListOptions extends Options {
  /** Every job ever. By default: those that are not over, and the 30 latest. */
  all?: boolean;
  /** Leave out the query to a cluster that any process has asked within its `poll` interval. */
  relaxed?: boolean;
}

/** This user's jobs in all projects, oldest first. It never prompts: a cluster that needs a login gives stale jobs. */
export function list(options: ListOptions = {}): Promise<Job[]> {
  return withContext({ ...options, interactive: false }, async (context) => {
    const open = context.ledger.open();
    const races = context.ledger.tended();
    await refresh(context, open, options.relaxed ? 'interval' : 0);
    await Promise.all(races.map((race) => caughtUp(context, race)));
    const active = new Set([...open, ...races].filter(({ status }) => !isFinal(status.state)).map(publicId));
    const entries = context.ledger.entries().filter(({ id }) => !isEntrantId(id));
    const shown = entries.filter(({ id }, index) => options.all || index < RECENT_JOBS || active.has(id));
    if (shown.length < entries.length)
      context.note(`${entries.length - shown.length} older jobs are left out. --all shows them.`);
    return context.ledger
      .readAll(shown.map(({ file }) => file).reverse())
      .map((record) => toJob(context.ledger, record));
  });
}

/** One job, as it is now. `id` is an id, a unique prefix of one, or a name; without it, the project's latest job. */
export function status(id?: string, options: Options = {}): Promise<Job> {
  return withContext(options, async (context) => toJob(context.ledger, await refreshed(context, context.find(id))));
}
