import type { JobEvent } from '../../model/job-event.ts';
import type { JobRecord, Lookup, RunRecord } from '../../model/record.ts';
import type { RaceAction, RaceMemory } from '../race/action.ts';
import type { SpreadAction, SpreadMemory } from '../spread/action.ts';

/** What `next` asks for. Each is safe to repeat, and to die in. */
export type Action =
  /** Ask the cluster of this run. */
  | { type: 'observe'; run: RunRecord }
  /** Write down what follows from the records alone. */
  | { type: 'record'; job: JobRecord; event: JobEvent }
  /** Find out whether a later command has what the job was submitted with. */
  | { type: 'recover' | 'send' | 'send-rest' | 'fetch' | 'unstage' }
  | { type: 'withdraw' | 'cancel'; run: RunRecord }
  | RaceAction
  | SpreadAction
  /** Leave the job to a later command: now, or after a while. */
  | { type: 'leave' | 'linger' };

/** All that `next` goes by besides the job itself. */
export interface View extends Lookup {
  memory: Memory;
  /** If some process is sending this job, is attached to it or keeps it: a text that is new each time. */
  holder(kind: 'send' | 'attached' | 'keeper', id: string): string | undefined;
  /** Whether this reconciler is carrying out such an action for the job, or for this entrant, run or subject of it. */
  isBusy(type: Action['type'], subject?: string): boolean;
}

/** What a reconciler has found out about one job. It can all be found out again. */
export interface Memory extends RaceMemory {
  /** Whether it was briefed by the submission itself, and so has the secrets. */
  isOriginal: boolean;
  /** By lane, or under 0: `true` if it has what sending takes, or else what it needs. */
  provided: Map<number, true | string>;
  /** How many tasks of a sweep were open when the scheduler was last offered more. */
  openAtLastOffer?: number;
  failedFetches: number;
  spread?: SpreadMemory;
}
