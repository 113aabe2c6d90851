import type { Ledger } from '../../ledger/ledger.ts';
import type { Entry, Lane, Race } from '../../model/race.ts';
import { entrantId } from '../../model/race.ts';
import type { JobRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';

export type RaceRecord = JobRecord & { race: Race };

/** An entry with all that the ledger knows of it. It has a `record` once its cluster has answered. */
export interface Contestant {
  entry: Entry;
  lane: Lane;
  record: JobRecord | undefined;
}

export function isRace(record: JobRecord): record is RaceRecord {
  return record.race !== undefined;
}

export function fieldOf(ledger: Ledger, record: RaceRecord): Contestant[] {
  const { entries, lanes } = record.race;
  return entries.map((entry) => ({ entry, lane: lanes[entry.lane] as Lane, record: ledger.related(record, entry) }));
}

/** The contestant on the cluster that its lane led to before, whatever the kubeconfig's current context is by now. */
export function pinned(contestant: Contestant, field: Contestant[]): Contestant {
  const earlier = field.find(({ entry, record }) => record && entry.lane === contestant.entry.lane)?.record;
  return earlier ? { ...contestant, lane: { ...contestant.lane, cluster: earlier.cluster } } : contestant;
}

/** The winner's record if this is a race that has one, and else the record itself. */
export function winnerOr(ledger: Ledger, record: JobRecord): JobRecord {
  const entry = record.race?.entries.find(({ id }) => id === record.race?.winner);
  return (entry && ledger.related(record, entry)) ?? record;
}

export function isLoserSoFar(ledger: Ledger, record: JobRecord): boolean {
  const race = record.entrant && ledger.related(record, record.entrant)?.race;
  return race !== undefined && race.winner !== record.id;
}

export function isDecided({ race, status }: RaceRecord): boolean {
  return race.winner !== undefined || isFinal(status.state);
}

/** Whether its cluster has it, or may have it. */
export function isLive({ record }: Contestant): boolean {
  return record !== undefined && !isFinal(record.status.state);
}

export function isUnsent({ entry, record }: Contestant): boolean {
  return !record && !entry.refusal;
}

export async function updateRace(
  ledger: Ledger,
  record: RaceRecord,
  change: (race: Race) => Partial<Race>,
): Promise<RaceRecord> {
  const updated = await ledger.update(record, ({ race = record.race }) => ({ race: { ...race, ...change(race) } }));
  return updated as RaceRecord;
}

export function updateEntry(
  ledger: Ledger,
  record: RaceRecord,
  id: string,
  change: (entry: Entry) => Partial<Entry>,
): Promise<RaceRecord> {
  return updateRace(ledger, record, ({ entries }) => ({
    entries: entries.map((entry) => (entry.id === id ? { ...entry, ...change(entry) } : entry)),
  }));
}

/** Adds an entry to the lane of `spent`, unless another process has. */
export function enterAgain(ledger: Ledger, record: RaceRecord, spent: Entry): Promise<RaceRecord> {
  return updateRace(ledger, record, ({ entries }) =>
    entries.findLast(({ lane }) => lane === spent.lane)?.id === spent.id
      ? { entries: [...entries, newEntry(record.id, entries.length, spent.lane)] }
      : {},
  );
}

export function newEntry(raceId: string, index: number, lane: number): Entry {
  return { id: entrantId(raceId, index + 1), submittedAt: new Date().toISOString(), lane };
}

/** Each lane's latest entry. */
export function latestOf(field: Contestant[]): Contestant[] {
  return [...new Map(field.map((contestant) => [contestant.entry.lane, contestant])).values()];
}
