import type { JobEvent } from './job-event.ts';
import { type Entry, furtherEntries, isInLeg, type Leg, type Race } from './race.ts';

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
      const latest = entries.findLast((entry) => entry.lane === lane && isInLeg(race, entry));
      if (lane === undefined || latest?.id !== event.id) return race;
      return { ...race, entries: [...entries, ...furtherEntries(raceId, race, [lane], now)] };
    }
    case 'race-held':
      return { ...race, heldBecause: event.because };
    case 'caught-up':
      return { ...race, caughtUpBy: event.by };
    case 'weighed':
      if (event.round !== race.leg?.round) return race;
      return { ...withWinner(race, event.winner), blockedBecause: event.blockedBecause };
    case 'launched':
      return event.id === race.winner ? { ...race, isLaunched: true, isKeptOpen: event.isKeptOpen } : race;
    case 'leg-opened':
      return withLeg(raceId, race, event.leg, event.gone, now);
    case 'stays':
      return { ...race, staysBecause: event.because };
    case 'forfeited':
      if (!race.leg || race.winner !== event.id) return race;
      return {
        ...changing(event.id, () => ({ isSpent: true })),
        winner: undefined,
        leg: { ...race.leg, round: event.round },
      };
    case 'fell-back': {
      if (!race.leg || race.winner !== event.id || race.isSettled) return race;
      const leg = { ...race.leg, after: race.leg.after + 1, round: event.round };
      const without = { ...changing(event.id, () => ({ hadJob: true, isUnfit: true })), leg };
      const further = furtherEntries(raceId, without, fitLanes(without), now);
      return { ...without, entries: [...without.entries, ...further], winner: undefined, caughtUpBy: undefined };
    }
    case 'settled':
      // Another keeper may have opened a leg since this was concluded.
      return race.leg && !race.winner ? race : { ...race, isSettled: true };
    default:
      return race;
  }
}

function withWinner(race: Race, winner: string | undefined): Race {
  if (!winner) return race;
  const afterOf = (id: string): number => race.entries.find((entry) => entry.id === id)?.after ?? 0;
  // A machine that has adopted the job knows of no legs, and may find the runs in any order.
  if (race.winner && afterOf(winner) <= afterOf(race.winner)) return race;
  const former = race.winner ?? race.leg?.holder;
  if (!former || former === winner) return { ...race, winner };
  const entries = race.entries.map((entry) => (entry.id === former ? { ...entry, hadJob: true } : entry));
  return { ...race, entries, winner, ...(race.leg && { isLaunched: undefined, isKeptOpen: undefined }) };
}

function withLeg(raceId: string, race: Race, leg: Leg, gone: string[], now: string): Race {
  const holder = race.entries.find(({ id }) => id === leg.holder);
  if (!holder || race.winner !== holder.id || race.isSettled || leg.after <= (race.leg?.after ?? 0)) return race;
  const others = fitLanes(race).filter((lane) => lane !== holder.lane);
  const { id, submittedAt, lane, after } = holder;
  const entries = [
    ...race.entries
      .filter((entry) => !gone.includes(entry.id))
      .map((entry) => (entry === holder ? { id, submittedAt, lane, after } : entry)),
    ...furtherEntries(raceId, { ...race, leg }, others, now),
  ];
  return { ...race, leg, entries, winner: undefined, caughtUpBy: undefined, staysBecause: undefined };
}

function fitLanes({ lanes, entries }: Race): number[] {
  return [...lanes.keys()].filter((lane) => !entries.some((entry) => entry.lane === lane && entry.isUnfit));
}
