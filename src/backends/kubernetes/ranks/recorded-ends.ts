import type { Run } from '../../../model/run.ts';
import type { Status } from '../../../model/status.ts';

/** `fail_in_order` keeps a pod for 5 seconds after its command fails. The rest allows for clocks that differ. */
const LEAST_LINGER_MS = 3000;

/** A peer that was told to go before this time did not go for this failure. */
export function earliestPodEnd({ endedAt }: Status, cause: string | undefined): number {
  return Date.parse(endedAt ?? '') + (cause === 'exit' || cause === 'oom' ? LEAST_LINGER_MS : 0);
}

/** Whether this end rests only on what is left of the Job, and not on any pod's own record. */
export function isHearsay({ state, reason }: Status, podsWithRecords: number, ranks: number): boolean {
  return podsWithRecords < ranks && (state === 'lost' || state === 'succeeded' || reason === 'preempted');
}

/**
 * How a job on several nodes ended, by what each rank's own record says.
 * A rank with none is `lost`. So is one that was told to go, which has an `endedAt`.
 */
export function endOfRanks({ spec, cancelRequested }: Run, hearsay: Status, ends: Status[]): Status {
  const byTime = ends
    .filter(({ state }) => state !== 'lost')
    .sort((a, b) => String(a.endedAt).localeCompare(String(b.endedAt)));
  const startedAt = hearsay.startedAt ?? ends.flatMap((end) => end.startedAt ?? []).sort()[0];
  const common = {
    attempt: Math.max(...ends.map(({ attempt }) => attempt)),
    startedAt,
    instance: hearsay.instance,
    logBytes: undefined,
  };
  const decisive =
    byTime.find(({ state }) => state !== 'succeeded') ?? (byTime.length === ends.length ? byTime.at(-1) : undefined);
  const isCasualty =
    decisive?.state === 'failed' && hearsay.state !== 'succeeded' && ends.some((end) => excuses(end, decisive));
  if (decisive && !isCasualty) return { ...decisive, ...common };
  // After a time limit or a cancel the pods exit 0 too, so that the Job spares the others.
  if (hearsay.state !== 'succeeded' || !(spec.timeSeconds || cancelRequested)) return { ...hearsay, ...common };
  if (cancelRequested) return { ...hearsay, ...common, state: 'cancelled', commandCode: undefined };
  return {
    ...hearsay,
    ...common,
    state: 'lost',
    commandCode: undefined,
    detail: 'Its pods have gone: it finished or hit its time limit.',
  };
}

/** Whether the peer was told to go while the failed rank ran. An earlier record is left from another attempt. */
function excuses(peer: Status, failure: Status): boolean {
  const wentAt = Date.parse(peer.endedAt ?? '');
  const isEarlier = wentAt < Date.parse(failure.startedAt ?? '');
  return peer.state === 'lost' && !isEarlier && wentAt < earliestPodEnd(failure, failure.reason);
}
