import { type Handoff, WORK } from '../../model/handoff.ts';
import { type Entry, isInLeg, type Lane } from '../../model/race.ts';
import type { JobRecord, Lookup, RaceRecord, RunRecord } from '../../model/record.ts';
import { shardsOf } from '../../model/shards.ts';
import { isFinal } from '../../model/status.ts';
import { fallsBack, isFalseStart } from './false-start.ts';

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

/** Those of the latest leg, with its holder; or with no leg, all. */
export function contendersOf(ledger: Lookup, record: RaceRecord): EntrantState[] {
  return entrantsOf(ledger, record).filter(({ entry }) => isInLeg(record.race, entry));
}

/**
 * The winner's record if this is a race that has one, and else the record itself.
 * For a run that has had a job which moves, it gives the run that has the job now, or between two the race.
 */
export function winnerOr(ledger: Lookup, record: JobRecord): JobRecord {
  if (record.kind !== 'race' && !record.entrant?.moves) return record;
  if (record.kind === 'race' && !record.race.moves) return runNamed(ledger, record, record.race.winner) ?? record;
  for (let known: JobRecord = record; ; ) {
    // After the run: its end is the job's only if it has the job still.
    const race = raceOf(ledger, known);
    if (!race) return known;
    const { winner, leg, entries } = race.race;
    if (known.kind !== 'race') {
      const { id, status } = known;
      if (id === winner)
        return (race.isAdopted ? status.hasMoved : hasForfeited(known) || fallsBack(race, known)) ? race : known;
      if (id !== leg?.holder && !status.hasMoved && !entries.some((entry) => entry.id === id && entry.hadJob))
        return known;
    }
    const run = runNamed(ledger, race, winner);
    if (!run) return race;
    known = run;
  }
}

/**
 * Whether the winner of a leg has ended at its gate all the same, as when its pod was replaced while no keeper ran.
 * Only a pod's own record gives a refusal an exit status.
 */
export function hasForfeited({ entrant, status }: JobRecord): boolean {
  return Boolean(entrant?.after) && status.reason === 'rejected' && status.commandCode !== undefined;
}

/** As `winnerOr`, but while a leg is open it gives the run that made the last attempt, which has the log and the files. */
export function lastRunOr(ledger: Lookup, record: JobRecord): JobRecord {
  const shown = winnerOr(ledger, record);
  return (shown.kind === 'race' && runNamed(ledger, shown, shown.race.leg?.holder ?? shown.race.winner)) || shown;
}

/** The runs that a job has moved away from, latest first. */
export function earlierRunsOf(ledger: Lookup, record: JobRecord): RunRecord[] {
  const race = raceOf(ledger, record);
  if (!race?.race.moves) return [];
  const last = race.race.winner ?? race.race.leg?.holder;
  return entrantsOf(ledger, race)
    .flatMap(({ entry, record: run }) => (run && run.id !== last && (entry.hadJob || run.status.hasMoved) ? run : []))
    .sort((a, b) => (b.entrant?.after ?? 0) - (a.entrant?.after ?? 0));
}

/** The run that has a job's checkpoint. After a false start, that is the one which it had come from. */
export function lastWorkerOr(ledger: Lookup, record: JobRecord): JobRecord {
  if (!isFalseStart(record)) return record;
  return earlierRunsOf(ledger, record).find((run) => !isFalseStart(run)) ?? record;
}

/** The runs before `last` that may have files which a handoff takes, and which did not travel with the checkpoint. */
export function runsLeftBehind(ledger: Lookup, last: JobRecord, { into, globs, continues }: Handoff): RunRecord[] {
  if (continues || !last.entrant?.after) return [];
  const mayHaveMore = ({ spec: { checkpoint } }: RunRecord): boolean =>
    Boolean(checkpoint?.length) && (into !== WORK || String(globs) !== String(checkpoint));
  return earlierRunsOf(ledger, last).filter((run) => run.id !== last.id && !isFalseStart(run) && mayHaveMore(run));
}

/** Whether the job's next attempt may yet have to start from this run's folder, or with its log. */
export function isFallback(ledger: Lookup, run: JobRecord): boolean {
  const race = raceOf(ledger, run);
  if (!race?.race.leg || race.race.isSettled) return false;
  const { leg } = race.race;
  const shown = winnerOr(ledger, race);
  const isUnproven = shown.kind === 'race' || (!isFinal(shown.status.state) && shown.status.attempt <= leg.after + 1);
  return isUnproven && (run.id === leg.holder || isFalseStart(run));
}

/** The race of a job that may yet move, and else as `winnerOr`. A cancel must reach it, and not only its present run. */
export function movingOrWinner(ledger: Lookup, record: JobRecord): JobRecord {
  const shown = winnerOr(ledger, record);
  const mayMove = shown.entrant?.moves && !isFinal(shown.status.state);
  return (mayMove && raceOf(ledger, shown)) || shown;
}

function runNamed(ledger: Lookup, race: RaceRecord, id: string | undefined): JobRecord | undefined {
  const entry = race.race.entries.find((each) => each.id === id);
  return entry && ledger.related(race, entry);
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
