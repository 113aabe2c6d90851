import type { JobRecord } from './record.ts';
import { isFinal } from './status.ts';
import { firstUnsent } from './tasks.ts';

/** Salted digests of what a job was submitted with, by name. They tell whether a later command has the same values. */
export interface Fingerprint {
  salt: string;
  variables: Record<string, string>;
  /** Of the path that PATH gave for each. */
  programs: Record<string, string>;
  /** For each of a race's lanes, or for the one job. */
  secrets: Record<string, string>[];
}

/** Whether the job needs a process on this machine. */
export function needsTending(record: JobRecord): boolean {
  return record.race ? !record.race.isSettled : needsSending(record) || needsFetching(record);
}

/** Whether it is held, or is a sweep that its scheduler has not taken whole. */
export function needsSending(record: JobRecord): boolean {
  const { status, isHeld, cancelRequested } = record;
  return !isFinal(status.state) && (Boolean(isHeld) || (!cancelRequested && firstUnsent(record) !== undefined));
}

/** Whether a keeper has yet to download its log and outputs. */
export function needsFetching(record: JobRecord): boolean {
  const { fetchesInBackground, collected, released, removed, lostResults, status } = record;
  // A sweep that has lost one task's results still has the others' to fetch.
  return Boolean(fetchesInBackground) && !collected && !released && !removed && !(lostResults && isFinal(status.state));
}
