import { isRun, type JobRecord, type RaceRecord, type RunRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import type { Context } from './context.ts';
import { type Job, toJob } from './job.ts';
import { waitFor } from './poll.ts';
import { type EntrantState, entrantsOf, isDecided, isLive, raceOf, runsOf, winnerOr } from './race/entrants.ts';
import { refresh } from './reconcile/observe.ts';
import { mergedSweep } from './spread/describe.ts';

const CATCH_UP_MS = 5000;
const WITHDRAWAL_MS = 2000;

type Decided = RunRecord | RaceRecord;

/** Waits until a held job is sent, or a race decided. For a race it gives the winner, if there is one. */
export async function decided(context: Context, given: JobRecord, onChange?: (job: Job) => void): Promise<Decided> {
  if (given.shard && given.task !== undefined)
    return (await (await import('./spread/follow.ts')).settledTask(context, given, onChange)) as Decided;
  if (given.kind === 'spread') return mergedSweep(context.ledger, given);
  const start = (given.entrant?.moves && raceOf(context.ledger, given)) || given;
  if (isRun(start)) return start;
  let told: string | undefined;
  let shown: JobRecord = start;
  await waitFor<JobRecord>(context, start, async (current) => {
    shown = winnerOr(context.ledger, current);
    if (isRun(shown)) return current.kind !== 'race' || !(await isBeingFed(context, current));
    if (current.kind === 'race' && isFinal(current.status.state)) return true;
    const job = toJob(context.ledger, current);
    if (JSON.stringify(job) !== told) onChange?.(job);
    told = JSON.stringify(job);
    return false;
  });
  return shown as Decided;
}

/** A second follower would upload the folder again. */
async function isBeingFed(context: Context, record: RaceRecord): Promise<boolean> {
  if (!record.race.winner || record.race.isLaunched) return false;
  const winner = winnerOr(context.ledger, record);
  const { scheduler } = await context.backend(winner.cluster);
  return !isFinal(winner.status.state) && scheduler.stillNeedsClient?.(winner) !== undefined;
}

/** Gives a new keeper a moment to find out what happened to a race while it had none. Then as `winnerOr`. */
export async function caughtUp(context: Context, start: JobRecord): Promise<JobRecord> {
  if (start.kind !== 'race') return start;
  const isEnough = (record: RaceRecord): boolean => {
    const { caughtUpBy, blockedBecause, entries, leg } = record.race;
    const keeper = context.lock('keeper', record.id).holder();
    // The keeper does not stay for a race that only waits for a command with the submission's environment.
    const isWaitingHolder = (each: EntrantState): boolean =>
      each.entry.id === leg?.holder && each.record?.status.state === 'queued';
    const live = entrantsOf(context.ledger, record).filter(isLive);
    const isLeft = entries.some(({ needs }) => needs) && live.every(isWaitingHolder);
    return (
      isDecided(record) ||
      isLeft ||
      Boolean(record.race.heldBecause) ||
      Boolean(keeper && (caughtUpBy === keeper || blockedBecause))
    );
  };
  return winnerOr(context.ledger, await waitFor(context, start, isEnough, { timeoutMs: CATCH_UP_MS }));
}

/** Asks about a job, or about all entrants of a race, and gives what then stands for it. */
export async function refreshed(context: Context, start: JobRecord): Promise<JobRecord> {
  const winner = start.kind === 'race' && start.race.winner;
  // A loser that is out of reach must not slow down every question about the winner.
  const isAsked = ({ id, staleBecause }: RunRecord): boolean => !winner || id === winner || !staleBecause;
  await refresh(context, runsOf(context.ledger, start).filter(isAsked));
  return context.ledger.reread(await caughtUp(context, start));
}

/** Waits a moment for a decided race's withdrawals to have gone out. */
export async function withdrawalsSent(context: Context, start: JobRecord): Promise<void> {
  const isTold = (run: RunRecord): boolean => isFinal(run.status.state) || Boolean(run.cancelSent || run.staleBecause);
  const areSent = (race: JobRecord): boolean => runsOf(context.ledger, race).every(isTold);
  if (start.kind === 'race') await waitFor(context, start, areSent, { timeoutMs: WITHDRAWAL_MS });
}
