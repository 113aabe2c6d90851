import type { JobRecord } from './record.ts';
import { isFinal } from './status.ts';
import { firstUnsent } from './tasks.ts';

/** Whether the job gets no further without a process on this machine. */
export function needsTending(record: JobRecord): boolean {
  const { race, status, isHeld, cancelRequested } = record;
  if (race) return !race.isSettled;
  return !isFinal(status.state) && (Boolean(isHeld) || (!cancelRequested && firstUnsent(record) !== undefined));
}
