import type { RunRecord } from '../../model/record.ts';
import type { Sighting } from './protocol.ts';

/** What `nextForRace` asks for, besides the actions of any job. */
export type RaceAction =
  /** `enter-later` gives a lane another entrant after a pause, and `unstage-entrant` removes what was copied for a loser. */
  | { type: 'enter' | 'enter-later' | 'unstage-entrant'; entrant: string }
  /** `standing` is what the ledger says of the run that has the job. It is asked once for each. */
  | { type: 'open-leg' | 'look-at-holder'; run: RunRecord; standing: string }
  | { type: 'watch-gate' | 'look-at-gate' | 'launch' | 'discard' | 'forfeit' | 'fall-back'; run: RunRecord }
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
  /** The standing of the winner for which no further leg is to be opened. */
  racedFor?: string;
  /** The last look at the holder of the leg that begins with `round`. It has no sighting if it failed. */
  holder?: { round: number; standing: string; sighting?: Sighting };
  /** By entrant, how often in a row it could not be sent. */
  setbacks?: Record<string, number>;
}
