import { isKind } from '../../errors.ts';
import { isInLeg, type Leg } from '../../model/race.ts';
import type { RaceRecord, RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { backoff } from '../../system/time.ts';
import type { RealCourse } from '../race/course.ts';
import { entrantsOf } from '../race/entrants.ts';
import { realHolder } from '../race/holder.ts';
import { currentRound, NOBODY, openLeg } from '../race/protocol.ts';
import type { KeptJob } from './kept-job.ts';

const FIRST_PAUSE_MS = 2000;
/** A job may wait for days, and a cluster that is out of reach or refuses it must not be pestered for so long. */
const LONGEST_PAUSE_MS = 600_000;

/** Opens the race for the winner's next attempt, if its last is provably over and its state can travel. */
export async function raceAgain(job: KeptJob, course: RealCourse, run: RunRecord, standing: string): Promise<void> {
  const { context, memory } = job;
  const { ledger } = context;
  const holder = await realHolder(context, run);
  const mayLeave = async (): Promise<boolean> => {
    const because = await (await import('../race/stays.ts')).whyStays(context, run);
    if (because) await ledger.apply(job.record, { type: 'stays', because });
    return !because;
  };
  const isWaiting = async (): Promise<boolean> => Boolean(await holder?.isWaiting()) && mayLeave();
  const leg = holder && (await openLeg(course, run.id, { ...holder, isWaiting }));
  const race = ledger.reread(job.record as RaceRecord);
  if (leg && !race.cancelRequested && !isFinal(ledger.reread(run).status.state)) {
    // The first race's entries stay, as they tell where each lane leads.
    const gone = entrantsOf(ledger, race).flatMap(({ entry, record }) => {
      const isCleared = !context.lock('send', entry.id).holder() && !entry.stagedOn && (!record || record.removed);
      return entry.after && !entry.hadJob && isCleared ? entry.id : [];
    });
    await ledger.apply(race, { type: 'leg-opened', leg, gone });
  }
  memory.racedFor = standing;
}

/** Goes on without a winner that has made a false start. It is barred first, as Kueue may yet give it another pod. */
export async function fallBack({ context, record }: KeptJob, course: RealCourse, run: RunRecord): Promise<void> {
  const { ledger, signal } = context;
  const { legs } = (await context.backend(run.cluster)).gates;
  const owner = await legs?.claim(run, (run.entrant?.after ?? 0) + 1, NOBODY, signal).catch((error) => {
    // It may have failed for want of a folder.
    if (!isKind(error, 'cluster')) throw error;
  });
  // It has been cancelled, or has started again.
  if (owner === run.id) await ledger.apply(record, { type: 'cancel-requested' });
  else await ledger.apply(record, { type: 'fell-back', id: run.id, round: (await currentRound(course)) + 1 });
}

export async function lookAtHolder({ record, memory }: KeptJob, course: RealCourse, standing: string): Promise<void> {
  const { holder, round } = (record as RaceRecord).race.leg as Leg;
  try {
    memory.holder = { round, standing, sighting: await course.look(holder) };
  } catch (error) {
    memory.holder = { round, standing };
    throw error;
  }
}

export async function enterLater({ context, record }: KeptJob, id: string): Promise<void> {
  const { race } = record as RaceRecord;
  const lane = race.entries.find((entry) => entry.id === id)?.lane;
  const tries = race.entries.filter((entry) => entry.lane === lane && isInLeg(race, entry)).length;
  await context.clock.sleep(backoff(tries, FIRST_PAUSE_MS, LONGEST_PAUSE_MS), context.signal);
  const now = context.ledger.reread(record as RaceRecord);
  if (!now.race.winner && !now.cancelRequested) await context.ledger.apply(now, { type: 'entered-again', id });
}

export function pauseAfterSetback({ context, memory }: KeptJob, id: string): Promise<void> {
  const setbacks = memory.setbacks?.[id] ?? 0;
  memory.setbacks = { ...memory.setbacks, [id]: setbacks + 1 };
  return context.clock.sleep(backoff(setbacks, FIRST_PAUSE_MS, LONGEST_PAUSE_MS), context.signal);
}
