import { SortieError } from '../errors.ts';
import { isRun, type JobRecord } from '../model/record.ts';
import type { Secrets } from '../model/spec.ts';
import { Bell } from '../system/time.ts';
import type { Context } from './context.ts';
import { type Freshness, refresh } from './reconcile/observe.ts';

/** For this long, a wait looks more often. */
const EAGER_MS = 5000;

export interface Polling {
  /** How old an answer of the clusters may be. While it gives `undefined`, or without it, only the ledger is read. */
  freshness?: (waitedMs: number) => Freshness | undefined;
  /** Between two readings. By default it follows from `freshness`. */
  pauseMs?: number;
  /** Ends a pause early. */
  bell?: Bell;
  timeoutMs?: number;
  /** From the job's submission, for a keeper that has to be replaced. */
  secrets?: Secrets[];
}

/** The one way in which a command waits for jobs. It yields them again and again, and sees to it that they have a keeper. */
export async function* poll<T extends JobRecord>(
  context: Context,
  read: () => T[],
  { freshness, pauseMs, timeoutMs = Number.POSITIVE_INFINITY, secrets, bell = new Bell(context.clock) }: Polling = {},
): AsyncGenerator<T[], void> {
  const { clock } = context;
  const start = clock.elapsed();
  let records = read();
  for (let waited = 0, briefAt = 0; waited < timeoutMs; waited = clock.elapsed() - start) {
    const fresh = freshness?.(waited);
    if (fresh !== undefined) await refresh(context, records, fresh);
    records = read();
    yield records;
    if (waited >= briefAt) {
      await context.briefKeeper(records, secrets);
      // A keeper leaves a job that lacks its secrets at once, so each briefing may cost a process.
      briefAt = waited + (waited < EAGER_MS ? 500 : 4000);
    }
    const freshMs = fresh === 'interval' ? (records[0]?.cluster.pollSeconds ?? 4) * 1000 : fresh;
    const usualMs = freshness ? Math.min(1000, Math.max(100, (freshMs ?? 0) / 4)) : waited < EAGER_MS ? 25 : 200;
    await bell.wait(pauseMs ?? usualMs, context.signal);
  }
}

/** Gives a job once `isEnough`, or as it is at the timeout. */
export async function waitFor<T extends JobRecord>(
  context: Context,
  start: T,
  isEnough: (record: T) => boolean | Promise<boolean>,
  polling?: Polling,
): Promise<T> {
  const read = (): T => context.ledger.reread(start as JobRecord) as T;
  const crashes = new Set([start.keeperCrash?.at]);
  for await (const [record = start] of poll(context, () => [read()], polling)) {
    if (await isEnough(record)) return record;
    const crash = record.keeperCrash;
    // Another keeper may do better, as after an upgrade. A wait that has a limit is not worth failing a command for.
    if (!crash || isRun(record) || polling?.timeoutMs || crashes.add(crash.at).size < 3) continue;
    const hint = `\`sortie status ${record.id}\` tries again.`;
    throw new SortieError('storage', `The keeper failed on ${record.id}: ${crash.message}`, hint);
  }
  return read();
}
