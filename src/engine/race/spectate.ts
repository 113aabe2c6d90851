import type { JobRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { readTextIfAny } from '../../system/files.ts';
import { isLocked } from '../../system/lock.ts';
import { spectate } from '../background/spectate.ts';
import type { Context } from '../context.ts';
import { type Job, toJob } from '../job.ts';
import { keeperLock } from '../locks.ts';
import { type Freshness, refresh } from '../refresh.ts';
import { fieldOf, isDecided, isLive, isRace, type RaceRecord, winnerOr } from './field.ts';

const CATCH_UP_MS = 5000;
const WITHDRAWAL_MS = 2000;

/** Waits until a held job is sent, or a race decided. For a race it gives the winner, if there is one. */
export async function decided(context: Context, start: JobRecord, onChange?: (job: Job) => void): Promise<JobRecord> {
  if (!isRace(start) && !start.isHeld) return start;
  let told: string | undefined;
  const record = await spectate(context, start, async (current) => {
    if (isRace(current) && isDecided(current)) return !(await isBeingFed(context, current));
    if (!isRace(current) && (!current.isHeld || isFinal(current.status.state))) return true;
    const job = toJob(context.ledger, current);
    if (JSON.stringify(job) !== told) onChange?.(job);
    told = JSON.stringify(job);
    return false;
  });
  return winnerOr(context.ledger, record);
}

/** A second follower would upload the folder again. */
async function isBeingFed(context: Context, record: RaceRecord): Promise<boolean> {
  if (!record.race.winner || record.race.isLaunched) return false;
  const winner = winnerOr(context.ledger, record);
  return (
    !isFinal(winner.status.state) &&
    (await context.backend(winner.cluster)).scheduler.stillNeedsClient?.(winner) !== undefined
  );
}

/** Gives a new referee a moment to find out what happened while there was none. Then as `winnerOr`. */
export async function caughtUp(context: Context, start: JobRecord): Promise<JobRecord> {
  if (!isRace(start)) return start;
  const deadline = performance.now() + CATCH_UP_MS;
  const isEnough = (record: RaceRecord): boolean =>
    isDecided(record) || isCaughtUp(context, record) || isHeld(context, record) || performance.now() > deadline;
  return winnerOr(context.ledger, await spectate(context, start, isEnough));
}

/** Asks about a job, or about all entrants of a race, and gives what then stands for it. */
export async function refreshed(context: Context, start: JobRecord, freshMs: Freshness = 0): Promise<JobRecord> {
  const own = isRace(start) ? fieldOf(context.ledger, start).flatMap(({ record }) => record ?? []) : [start];
  const { winner } = start.race ?? {};
  // A loser that is out of reach must not slow down every question about the winner.
  const asked = own.filter(({ id, staleBecause }) => !winner || id === winner || !staleBecause);
  await refresh(context, asked, freshMs);
  return context.ledger.reread(await caughtUp(context, start));
}

/** Waits a moment for a decided race's withdrawals to have gone out. */
export async function withdrawalsSent(context: Context, start: JobRecord): Promise<void> {
  if (!isRace(start)) return;
  const deadline = performance.now() + WITHDRAWAL_MS;
  const isEnough = (record: RaceRecord): boolean =>
    performance.now() > deadline ||
    fieldOf(context.ledger, record).every(
      (each) => !isLive(each) || each.record?.cancelSent || each.record?.staleBecause,
    );
  await spectate(context, start, isEnough);
}

/** Whether all that is left of it waits for a command with the submission's environment. Its referee then does not stay. */
function isHeld({ ledger }: Context, record: RaceRecord): boolean {
  return record.race.entries.some(({ needs }) => needs) && !fieldOf(ledger, record).some(isLive);
}

/** The lock's text is new with each referee. */
function isCaughtUp(context: Context, record: RaceRecord): boolean {
  const { caughtUpBy, blockedBecause } = record.race;
  const lock = keeperLock(context, record);
  return isLocked(lock) && (caughtUpBy === readTextIfAny(lock) || blockedBecause !== undefined);
}
