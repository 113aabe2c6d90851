import type { Entry, Lane } from '../../model/race.ts';
import type { JobRecord, Lookup, RaceRecord, RunRecord } from '../../model/record.ts';
import { shardsOf } from '../../model/shards.ts';
import { isFinal } from '../../model/status.ts';

/** An entry with all that the ledger knows of it. It has a `record` once its cluster has answered. */
export interface EntrantState {
  entry: Entry;
  lane: Lane;
  record: RunRecord | undefined;
}

export function entrantsOf(ledger: Lookup, record: RaceRecord): EntrantState[] {
  const { entries, lanes } = record.race;
  return entries.map((entry) => ({
    entry,
    lane: lanes[entry.lane] as Lane,
    record: ledger.related(record, entry) as RunRecord | undefined,
  }));
}

/** The entrant on the cluster that its lane led to before, whatever the kubeconfig's current context is by now. */
export function pinned(entrant: EntrantState, entrants: EntrantState[]): EntrantState {
  const earlier = entrants.find(({ entry, record }) => record && entry.lane === entrant.entry.lane)?.record;
  return earlier ? { ...entrant, lane: { ...entrant.lane, cluster: earlier.cluster } } : entrant;
}

/** The winner's record if this is a race that has one, and else the record itself. */
export function winnerOr(ledger: Lookup, record: JobRecord): JobRecord {
  const entry = record.kind === 'race' ? record.race.entries.find(({ id }) => id === record.race.winner) : undefined;
  return (entry && ledger.related(record, entry)) ?? record;
}

/** The race that a record is, or is an entrant of. */
export function raceOf(ledger: Lookup, record: JobRecord): RaceRecord | undefined {
  const race = record.entrant ? ledger.related(record, record.entrant) : record;
  return race?.kind === 'race' ? race : undefined;
}

/** The runs of a job: a race's entrants, a sweep's shards, or the job itself. */
export function runsOf(ledger: Lookup, record: JobRecord): RunRecord[] {
  if (record.kind === 'race') return entrantsOf(ledger, record).flatMap((each) => each.record ?? []);
  if (record.kind === 'spread') return shardsOf(ledger, record);
  return record.kind === 'held' ? [] : [record];
}

export function isDecided({ race, status }: RaceRecord): boolean {
  return race.winner !== undefined || isFinal(status.state);
}

/** Whether its cluster has it, or may have it. */
export function isLive({ record }: EntrantState): boolean {
  return record !== undefined && !isFinal(record.status.state);
}

export function isUnsent({ entry, record }: EntrantState): boolean {
  return !record && !entry.refusal;
}

/** Each lane's latest entry. */
export function latestOf(entrants: EntrantState[]): EntrantState[] {
  return [...new Map(entrants.map((entrant) => [entrant.entry.lane, entrant])).values()];
}
