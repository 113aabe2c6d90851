import type { Race } from './race.ts';
import type { RaceRecord } from './record.ts';
import type { Submission } from './run.ts';
import type { Status } from './status.ts';

/** What can happen to a race that another machine decides. This one knows only the entrants that it has found. */
export type AdoptedRaceEvent =
  | { type: 'entrant-adopted'; entrant: Submission }
  /** All of them are over, and none was seen to pass its gate. `winner` is one that may have run all the same. */
  | { type: 'entrants-over'; winner?: string; wereCancelled: boolean };

const WAITING: Status = { state: 'queued', attempt: 1 };
const UNWON = 'No entrant that this machine knows has run it. If it was queued elsewhere too, try: sortie adopt';

/** The race of an entrant, as yet with no entrants. It counts as launched, so that this machine opens no gate. */
export function adoptedRaceOf({ entrant, project, cluster, spec, git }: Submission): RaceRecord {
  const { id = '', submittedAt = '', moves } = entrant ?? {};
  const race: Race = { lanes: [], excluded: [], entries: [], isLaunched: true, isKeptOpen: true, moves };
  return { kind: 'race', isAdopted: true, id, submittedAt, project, cluster, spec, git, status: WAITING, race };
}

export function applyToAdoptedRace(job: RaceRecord, event: AdoptedRaceEvent, now: string): RaceRecord {
  const { race } = job;
  if (event.type === 'entrant-adopted') {
    const { id, submittedAt, cluster, spec, snapshot, git, prepareDigests, entrant } = event.entrant;
    if (race.entries.some((entry) => entry.id === id)) return job;
    const name = spec.queue ? `${cluster.name}/${spec.queue}` : cluster.name;
    const lanes = [...race.lanes, { name, cluster, spec, snapshot, git, prepareDigests }];
    const entries = [...race.entries, { id, submittedAt, lane: race.lanes.length, after: entrant?.after }];
    // Its end was only that of the entrants known then.
    const reopened = { status: WAITING, cancelRequested: undefined, removed: undefined };
    return { ...job, ...(!race.winner && reopened), race: { ...race, lanes, entries, isSettled: undefined } };
  }
  if (race.winner) return job;
  // Settled at once: with no proof of who won, no entrant's files may be discarded.
  const settled = { ...job, race: { ...race, winner: event.winner, isSettled: true } };
  const state = event.wereCancelled || job.cancelRequested ? 'cancelled' : 'lost';
  const status: Status = { state, attempt: 1, detail: UNWON, endedAt: now, logBytes: 0 };
  return event.winner ? settled : { ...settled, status, removed: true, endSeenAt: now };
}
