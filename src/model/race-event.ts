import type { Entry, Leg } from './race.ts';

export type RaceEvent =
  | ({ type: 'entrant-changed'; id: string } & Pick<
      Entry,
      'refusal' | 'needs' | 'withdrawnBecause' | 'isSpent' | 'gate' | 'stagedOn' | 'setback'
    >)
  | { type: 'entrant-noted'; id: string; note: string }
  /** The lane of this spent entrant gets another, unless it has one. */
  | { type: 'entered-again'; id: string }
  | { type: 'race-held'; because: string | undefined }
  | { type: 'caught-up'; by: string }
  /** `round` is the first of the leg that was weighed. */
  | { type: 'weighed'; winner?: string; blockedBecause?: string; round?: number }
  | { type: 'launched'; id: string; isKeptOpen: boolean }
  /** `gone` are earlier losers of which nothing is left. */
  | { type: 'leg-opened'; leg: Leg; gone: string[] }
  | { type: 'stays'; because: string }
  /** The leg's winner has gone without running, so the leg goes on from this round. */
  | { type: 'forfeited'; id: string; round: number }
  /** The leg's winner has used an attempt on a false start, so the holder's files race for the next, from this round. */
  | { type: 'fell-back'; id: string; round: number }
  | { type: 'settled' };
