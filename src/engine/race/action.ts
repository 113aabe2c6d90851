import type { RunRecord } from '../../model/record.ts';
import type { Sighting } from './protocol.ts';

/** What `nextForRace` asks for, besides the actions of any job. */
export type RaceAction =
  | { type: 'enter'; entrant: string }
  | { type: 'watch-gate' | 'look-at-gate' | 'launch' | 'discard'; run: RunRecord }
  | { type: 'open-gate'; run: RunRecord; instance: string }
  | { type: 'decide'; sightings: string }
  /** Of an adopted race, in place of deciding it. */
  | { type: 'look-for-winner' };

/** What a reconciler has found out about a race. */
export interface RaceMemory {
  /** The claim of a race's present round. */
  claim?: string;
  /** The entrants' gates, in order of arrival. One that is out of reach is in `outOfSight` instead. */
  seen: Map<string, Sighting>;
  outOfSight: Set<string>;
  /** The sightings that the last finished attempt at a decision went by, and when that was. */
  weighed?: { sightings: string; at: number };
  failingSince?: number;
  openedInstance?: string;
}
