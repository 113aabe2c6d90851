import type { Gate } from '../model/race.ts';
import type { Run } from '../model/run.ts';

/** What a race needs of a backend. None of it asks the scheduler. */
export interface Gates {
  /** Yields the gate as it is now, and again whenever it may have changed. It ends only by throwing. */
  watch(job: Run, signal: AbortSignal): AsyncGenerator<Gate, void>;
  look(job: Run, signal?: AbortSignal): Promise<Gate>;
  /** Where `look` cannot tell an entrant that runs from one that waits: whether it is certain to have passed. */
  hasPassed?(job: Run, signal?: AbortSignal): Promise<boolean>;
  /** Opens the gate of this one instance, unless it has expired, and waits a moment for the entrant to pass. */
  open(job: Run, instance: string, signal?: AbortSignal): Promise<Gate>;
  /** Lets the winner's later attempts pass with no client. It gives `false` if they will need one. */
  keepOpen(job: Run): Promise<boolean>;
  /** Takes a race's claim on the home's disk, and gives its owner. A backend without it cannot be a home. */
  claim?(home: Run | undefined, claim: string, candidate: string, signal?: AbortSignal): Promise<string>;
  /** Removes what is left of a loser that has ended. Shared packs stay, for the next submission. */
  discard(job: Run): Promise<void>;
  /** Left out where a next attempt starts at once, so that a run keeps its job. */
  readonly legs?: Legs;
}

/** What the race for a next attempt needs of the run that has the job. */
export interface Legs {
  look(job: Run, signal?: AbortSignal): Promise<Attempts>;
  /**
   * Takes the claim that the runner needs after this many attempts, and gives its owner.
   * If the run has been cancelled, it is taken in the run's own name.
   */
  claim(job: Run, after: number, candidate: string, signal?: AbortSignal): Promise<string>;
}

/** What a run's folder says of the job's attempts. */
export interface Attempts {
  /** The number of the last that has started there, or 0. */
  started: number;
  /** The run has won the race that followed this many, or 0. */
  keptAfter: number;
  hasMoved: boolean;
  /** Whether the last is to be followed by another, once it is over. */
  wantsAnother: boolean;
  /** Whether the disk shows the last one's own record of its end, and so all that it wrote. */
  showsEnd: boolean;
}
