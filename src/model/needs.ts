import { isRun, type JobRecord } from './record.ts';
import { isFinal } from './status.ts';
import { firstUnsent } from './tasks.ts';

/** Whether its cluster has to be asked about it: it is not over, or may yet have a duplicate in a queue. */
export function needsQueries(record: JobRecord): boolean {
  return isRun(record) && (!isFinal(record.status.state) || record.straysUntil !== undefined);
}

/** Whether the job can get no further without a process on this machine. */
export function needsKeeper(record: JobRecord): boolean {
  if (record.kind === 'spread') return !record.spread.isSettled;
  return record.kind === 'race'
    ? !record.race.isSettled
    : needsSending(record) || needsFetching(record) || needsUnstaging(record);
}

/** Whether files were staged for it, and it will never run. */
export function needsUnstaging({ staged, removed }: JobRecord): boolean {
  return Boolean(staged && removed);
}

/** Whether it is held, or is a sweep that its scheduler has not taken whole. */
export function needsSending(record: JobRecord): boolean {
  if (record.kind !== 'sweep') return record.kind === 'held';
  return !isFinal(record.status.state) && !record.cancelRequested && firstUnsent(record) !== undefined;
}

/** Whether the keeper has yet to download its log and outputs. */
export function needsFetching(record: JobRecord): boolean {
  if (!isRun(record)) return false;
  const { fetchesInBackground, collected, released, removed, lostResults, status } = record;
  // A sweep that has lost one task's results still has the others' to fetch.
  return Boolean(fetchesInBackground) && !collected && !released && !removed && !(lostResults && isFinal(status.state));
}
