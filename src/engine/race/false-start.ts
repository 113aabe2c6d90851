import { mostAttempts } from '../../model/attempts.ts';
import type { JobRecord, RaceRecord } from '../../model/record.ts';

/** A shell's codes for a program that it cannot find or run. */
const CANNOT_RUN = [126, 127];
/** A command that gives such a code later than this may have done work that must not be dropped. */
const AT_ONCE_MS = 60_000;

/** Whether the first attempt after a move has failed before the job's program could run. */
export function isFalseStart({ entrant, status }: JobRecord): boolean {
  const { state, reason, attempt, commandCode = 0, startedAt = '', endedAt = '' } = status;
  if (!entrant?.after || state !== 'failed' || attempt > entrant.after + 1) return false;
  const isAtOnce = Date.parse(endedAt) - Date.parse(startedAt) < AT_ONCE_MS;
  return (
    reason === 'setup' || reason === 'image' || (reason === 'exit' && CANNOT_RUN.includes(commandCode) && isAtOnce)
  );
}

/**
 * Whether the job goes on without its winner's place. The place that it came from is never given up, so one is always left,
 * and a fault that shows there too is the job's own.
 */
export function fallsBack({ race, cancelRequested }: RaceRecord, winner: JobRecord): boolean {
  const { leg, entries } = race;
  if (!leg || race.isSettled || cancelRequested || winner.cancelRequested || !isFalseStart(winner)) return false;
  const laneOf = (id: string): number | undefined => entries.find((entry) => entry.id === id)?.lane;
  return laneOf(winner.id) !== laneOf(leg.holder) && leg.after + 1 < (mostAttempts(winner.spec) ?? 0);
}
