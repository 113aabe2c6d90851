import type { Entry } from './race.ts';

export type RaceEvent =
  | ({ type: 'entrant-changed'; id: string } & Pick<
      Entry,
      'refusal' | 'needs' | 'withdrawnBecause' | 'isSpent' | 'gate'
    >)
  | { type: 'entrant-noted'; id: string; note: string }
  /** The lane of this spent entrant gets another, unless it has one. */
  | { type: 'entered-again'; id: string }
  | { type: 'caught-up'; by: string }
  | { type: 'weighed'; winner?: string; blockedBecause?: string }
  | { type: 'launched'; isKeptOpen: boolean }
  | { type: 'settled' };
