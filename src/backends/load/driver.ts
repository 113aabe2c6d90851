import { SortieError } from '../../errors.ts';
import type { Sighting } from '../../model/stages.ts';

/** What a load test needs of a backend. It keeps nothing that a later process would miss. */
export interface LoadDriver {
  /** The most submissions that may be under way at once. */
  readonly mostAtOnce: number;
  /** Has the scheduler judge a workload without queueing it, and throws the refusal. */
  objections(signal?: AbortSignal): Promise<void>;
  /** Gives the native id. It throws `Throttled`, `Unconfirmed` or a refusal. Doing it twice makes one workload. */
  submit(index: number, signal: AbortSignal): Promise<Acceptance>;
  /** The native ids of those of these workloads that the cluster has, or has had. */
  lookUp(indices: number[], signal?: AbortSignal): Promise<Map<number, string>>;
  /** Reports stages until the signal fires. */
  watch(spectator: Spectator, signal: AbortSignal): Promise<void>;
  /** The cluster's clock minus this machine's. */
  readClock?(signal?: AbortSignal): Promise<{ offsetMs: number; errorMs: number }>;
  /** Removes the run's workloads, waits until they are gone, and gives their number. `sent` are all that may exist. */
  clean(sent: number[], signal?: AbortSignal): Promise<number>;
  close?(): void;
}

export interface Acceptance {
  nativeId: string;
  /** What the scheduler said, if it made the submission wait. */
  throttledBecause?: string;
}

export interface Spectator {
  /** The workloads that have been accepted and have not been seen to finish or go. */
  readonly open: ReadonlySet<number>;
  /** From now on, nothing is missed. */
  onReady(): void;
  onSighting(sighting: Sighting): void;
  /** The cluster no longer has it, so no further stage can be seen. */
  onGone(index: number): void;
}

/** The cluster asks for a pause. The workload was not accepted. */
export class Throttled extends SortieError {
  readonly waitMs: number | undefined;

  constructor(message: string, waitMs?: number) {
    super('rejected', message);
    this.waitMs = waitMs;
  }
}
