import type { JobEvent } from './job-event.ts';
import { type Entry, newEntry, type Race } from './race.ts';

export function applyToRace(raceId: string, race: Race, event: JobEvent, now: string): Race {
  const { entries } = race;
  const changing = (id: string, change: (entry: Entry) => Partial<Entry>): Race => ({
    ...race,
    entries: entries.map((entry) => (entry.id === id ? { ...entry, ...change(entry) } : entry)),
  });
  switch (event.type) {
    case 'entrant-changed': {
      const { type: _, ...change } = event;
      return changing(event.id, () => change);
    }
    case 'entrant-noted':
      return changing(event.id, ({ notes = [] }) => ({ notes: [...notes, event.note] }));
    case 'entered-again': {
      const lane = entries.find(({ id }) => id === event.id)?.lane;
      if (lane === undefined || entries.findLast((entry) => entry.lane === lane)?.id !== event.id) return race;
      return { ...race, entries: [...entries, newEntry(raceId, entries.length, lane, now)] };
    }
    case 'caught-up':
      return { ...race, caughtUpBy: event.by };
    case 'weighed':
      return { ...race, winner: race.winner ?? event.winner, blockedBecause: event.blockedBecause };
    case 'launched':
      return { ...race, isLaunched: true, isKeptOpen: event.isKeptOpen };
    case 'settled':
      return { ...race, isSettled: true };
    default:
      return race;
  }
}
