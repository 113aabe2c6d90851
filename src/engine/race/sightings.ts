import { isInLeg } from '../../model/race.ts';
import type { RaceRecord } from '../../model/record.ts';
import type { RaceMemory } from './action.ts';
import type { Sighting } from './protocol.ts';

/** The gates that count at present, in order of arrival. What was seen in an earlier leg says nothing of this one. */
export function sightingsOf({ race }: RaceRecord, { seen, holder }: RaceMemory): Map<string, Sighting> {
  const { leg } = race;
  if (!leg) return seen;
  const entrants = new Set(race.entries.flatMap((entry) => (isInLeg(race, entry) ? entry.id : [])));
  const sightings = new Map([...seen].filter(([id]) => entrants.has(id) && id !== leg.holder));
  return holder?.round === leg.round && holder.sighting ? sightings.set(leg.holder, holder.sighting) : sightings;
}
