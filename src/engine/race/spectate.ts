import { SortieError } from '../../job/errors.ts';
import type { JobRecord } from '../../job/record.ts';
import { isFinal } from '../../job/status.ts';
import { readTextIfAny } from '../../system/files.ts';
import { isLocked } from '../../system/lock.ts';
import { sleep } from '../../system/time.ts';
import type { Context } from '../context.ts';
import { type Job, toJob } from '../job.ts';
import { refereeLock } from '../locks.ts';
import { type Freshness, refresh } from '../refresh.ts';
import { summonUnlessSending } from './background.ts';
import { fieldOf, isDecided, isLive, isRace, type RaceRecord, winnerOr } from './field.ts';

const CATCH_UP_MS = 5000;
const WITHDRAWAL_MS = 2000;

/** Reads a race from the ledger until `isEnough`, and sees to it that it has a referee meanwhile. */
export async function spectate(
  context: Context,
  start: RaceRecord,
  isEnough: (record: RaceRecord) => boolean | Promise<boolean>,
  summon = (record: RaceRecord): unknown => summonUnlessSending(context, record),
): Promise<RaceRecord> {
  const since = new Date().toISOString();
  for (let ticks = 0; ; await sleep(ticks++ < 200 ? 25 : 200, context.signal)) {
    const record = context.ledger.reread(start) as RaceRecord;
    if (await isEnough(record)) return record;
    const { crash } = record.race;
    if (crash && crash.at > since)
      throw new SortieError(
        'storage',
        `The process that decides ${record.id} failed: ${crash.message}`,
        `\`sortie status ${record.id}\` starts another.`,
      );
    if (ticks % 20 === 0) summon(record);
  }
}

/** For a race, waits for a decision, and gives the winner, or the race if it has none. Any other job is given as it is. */
export async function decided(context: Context, start: JobRecord, onChange?: (job: Job) => void): Promise<JobRecord> {
  if (!isRace(start)) return start;
  let told: string | undefined;
  const record = await spectate(context, start, async (current) => {
    if (isDecided(current)) return !(await isBeingFed(context, current));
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
    !isFinal(winner.status.state) && (await context.backend(winner.cluster)).stillNeedsClient?.(winner) !== undefined
  );
}

/** Gives a new referee a moment to find out what happened while there was none. Then as `winnerOr`. */
export async function caughtUp(context: Context, start: JobRecord): Promise<JobRecord> {
  if (!isRace(start)) return start;
  const deadline = Date.now() + CATCH_UP_MS;
  const isEnough = (record: RaceRecord): boolean =>
    isDecided(record) || isCaughtUp(context, record) || Date.now() > deadline;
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
  const deadline = Date.now() + WITHDRAWAL_MS;
  const isEnough = (record: RaceRecord): boolean =>
    Date.now() > deadline ||
    fieldOf(context.ledger, record).every(
      (each) => !isLive(each) || each.record?.cancelSent || each.record?.staleBecause,
    );
  await spectate(context, start, isEnough);
}

/** The lock's text is new with each referee. */
function isCaughtUp(context: Context, record: RaceRecord): boolean {
  const { caughtUpBy, blockedBecause } = record.race;
  const lock = refereeLock(context, record);
  return isLocked(lock) && (caughtUpBy === readTextIfAny(lock) || blockedBecause !== undefined);
}
