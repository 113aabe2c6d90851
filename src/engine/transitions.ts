import type { JobRecord } from '../model/record.ts';
import { isFinal, type Status, supersedes } from '../model/status.ts';

/** sbatch retries for about two minutes, and a busy controller can sit on a request for longer. */
const STRAY_MS = 300_000;

/** The change that a new status makes to a record: none, if the record is ahead of it. */
export function advance(current: JobRecord, status: Status): Partial<JobRecord> {
  if (!supersedes(status, current.status)) return {};
  if (!isFinal(status.state)) return { status };
  return {
    status: { ...status, attempt: Math.max(status.attempt, current.status.attempt) },
    staleBecause: undefined,
    endSeenAt: new Date().toISOString(),
  };
}

/** For a job that is certain never to run. Nothing of it is left on the cluster. */
export function neverRan(current: JobRecord, detail: string): Partial<JobRecord> {
  const common = { attempt: 1, endedAt: new Date().toISOString(), logBytes: 0 };
  const status: Status = current.cancelRequested
    ? { ...common, state: 'cancelled' }
    : { ...common, state: 'failed', reason: 'rejected', detail };
  return { ...advance(current, status), removed: true };
}

export function strayDeadline(): string {
  return new Date(Date.now() + STRAY_MS).toISOString();
}
