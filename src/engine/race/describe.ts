import { isInLeg, type Race, type Refusal } from '../../model/race.ts';
import type { Lookup, RaceRecord } from '../../model/record.ts';
import { isFinal, type JobState, type WaitReason } from '../../model/status.ts';
import { type EntrantState, earlierRunsOf, entrantsOf, isDecided, isLive, latestOf } from './entrants.ts';

/** One place in which a race's job is, or was, queued. */
export interface Entrant {
  /** As `--on` has it, such as `alpha/urgent`. */
  name: string;
  nativeId: string | null;
  /** `waiting` is at its gate. `withdrawn` is confirmed; `withdrawing` is not yet. `ended` is by itself, unrun. */
  state:
    | 'submitting'
    | 'queued'
    | 'starting'
    | 'waiting'
    | 'withdrawing'
    | 'withdrawn'
    | 'refused'
    | 'skipped'
    | 'ended';
  detail: string | null;
  stale: boolean;
  /** Whether it can win with no client running. */
  home: boolean;
}

export const AT_GATE = 'It has started, and waits at its gate.';
const STAGING = 'Its files are being copied there. This machine must be on until they are verified.';
export const MOVES_WHILE_ON =
  'Each next attempt races too, while this machine is on. With it off, the job requeues where it is.';
const MOVED_OUT_OF_SIGHT = 'The machine that submitted it has moved it. To follow it there: sortie adopt';
const LIVE: Entrant['state'][] = ['submitting', 'queued', 'starting', 'waiting', 'withdrawing'];

/** All but the winner. Of a lane's earlier entrants, only those that are still on their cluster. */
export function describeEntrants(ledger: Lookup, record: RaceRecord): Entrant[] {
  const { race } = record;
  const earlier = new Set(earlierRunsOf(ledger, record).map(({ id }) => id));
  const all = entrantsOf(ledger, record);
  const unfit = all.filter(({ entry }) => entry.isUnfit);
  const entrants = all.filter((each) => !earlier.has(each.entry.id) || isLive(each));
  const latest = latestOf(entrants.filter(({ entry }) => isInLeg(race, entry)));
  const shown = entrants.filter((each) => each.entry.id !== race.winner && (latest.includes(each) || isLive(each)));
  const absent = { nativeId: null, stale: false, home: false };
  return [
    ...shown.map((entrant) => ({
      name: entrant.lane.name,
      nativeId: entrant.record?.placement?.nativeId ?? null,
      ...standingOf(record, entrant),
      stale: entrant.record?.staleBecause !== undefined,
      home: entrant.entry.id === race.leg?.holder || entrant.record?.entrant?.claim !== undefined,
    })),
    ...unfit.map((entrant) => ({
      name: entrant.lane.name,
      ...absent,
      state: 'ended' as const,
      detail: whyUnfit(entrant),
    })),
    ...race.excluded.map(({ name, refusal }) => ({ name, ...absent, ...refused(race, name, refusal) })),
    ...(race.switchedOff ?? []).map((name) => ({
      name,
      ...absent,
      state: 'skipped' as const,
      detail: 'It has enabled = false.',
    })),
  ];
}

function whyUnfit({ record }: EntrantState): string {
  const { attempt, detail, commandCode } = record?.status ?? {};
  const why = detail ?? `Its command ended at once with ${commandCode}. The log says why.`;
  return `Attempt ${attempt} could not start there, so the job goes on without it. ${why}`;
}

interface RaceStanding {
  cluster: string;
  state?: JobState;
  attempt?: number;
  waitReason?: WaitReason | null;
  detail?: string | null;
  stale?: boolean;
  staleBecause?: string | null;
}

/** What stands for a job's own state while a race has no winner. */
export function standingOfRace(
  { race, status, cancelRequested, isAdopted }: RaceRecord,
  entrants: Entrant[],
): RaceStanding {
  const cluster = race.lanes.map(({ name }) => name).join(',');
  if (isFinal(status.state)) return { cluster };
  if (race.winner && isAdopted) return { cluster, state: 'queued', waitReason: 'client', detail: MOVED_OUT_OF_SIGHT };
  if (race.heldBecause && !cancelRequested)
    return { cluster, state: 'queued', waitReason: 'dependency', detail: race.heldBecause };
  const live = entrants.filter(({ state }) => LIVE.includes(state));
  // A leg goes on when all are out, and tries them again.
  const told = live.length || !race.leg ? live : entrants;
  const reasons = told.flatMap(({ name, detail }) => (detail ? [`${name}: ${detail}`] : []));
  const stale = live.length > 0 && live.every((entrant) => entrant.stale);
  return {
    cluster,
    state: race.leg || entrants.some(({ nativeId }) => nativeId) ? 'queued' : 'submitting',
    attempt: (race.leg?.after ?? 0) + 1,
    detail: cancelRequested
      ? 'Its entrants are being withdrawn.'
      : whyHeldUp(race, entrants) || reasons.join(' ') || null,
    waitReason: !cancelRequested && whyHeldUp(race, entrants) ? 'gate' : null,
    stale,
    staleBecause: stale ? reasons.join(' ') : null,
  };
}

export function noWinnerText(entrants: { name: string; detail: string | null }[]): string {
  const reasons = entrants.map(
    ({ name, detail }) => `  ${name}: ${(detail ?? 'It ended.').replaceAll('\n', '\n    ')}`,
  );
  return ['No entrant could run the job.', ...reasons].join('\n');
}

export function isOut({ state }: Entrant): boolean {
  return state === 'refused' || state === 'skipped' || state === 'ended';
}

export function whyHeldUp({ blockedBecause }: Race, entrants: Entrant[]): string | undefined {
  const home = entrants.find((entrant) => entrant.home && LIVE.includes(entrant.state));
  if (home?.stale) return `No gate can open while the race's home, ${home.name}, is out of reach. ${home.detail}`;
  return blockedBecause && `No gate can open: ${blockedBecause}`;
}

type Standing = Pick<Entrant, 'state' | 'detail'>;

function standingOf(raceRecord: RaceRecord, { entry, lane, record }: EntrantState): Standing {
  const isClosed = isDecided(raceRecord) || raceRecord.cancelRequested || !isInLeg(raceRecord.race, entry);
  if (!record || isFinal(record.status.state)) {
    // A withdrawal makes a submission that is under way fail.
    const isRefused = !record?.placement && record?.status.state !== 'cancelled';
    if (entry.refusal && isRefused) return refused(raceRecord.race, lane.name, entry.refusal);
    if (!record)
      return isClosed
        ? { state: 'withdrawn', detail: 'It was never sent.' }
        : { state: 'submitting', detail: entry.needs ?? entry.setback ?? (entry.stagedOn ? STAGING : null) };
    const { state, reason, detail } = record.status;
    if (record.status.hasMoved) return { state: 'withdrawn', detail: null };
    const mayStillLand = record.straysUntil && !raceRecord.race.isSettled;
    if (record.cancelRequested && state === 'cancelled')
      return { state: mayStillLand ? 'withdrawing' : 'withdrawn', detail: entry.withdrawnBecause ?? null };
    // It has won, which the keeper is about to see.
    if (!isClosed && (state === 'succeeded' || reason === 'exit')) return { state: 'starting', detail: null };
    // A home that finds the claim taken leaves by itself.
    if (reason === 'rejected' && record.entrant?.claim && raceRecord.race.winner)
      return { state: 'withdrawn', detail: null };
    return {
      state: 'ended',
      detail: detail ?? `It ${state === 'failed' ? `failed (${reason})` : `was ${state}`} before it could run.`,
    };
  }
  const { state, detail } = record.status;
  if (isClosed || record.cancelRequested) return { state: 'withdrawing', detail: record.staleBecause ?? null };
  if (entry.gate === 'waiting') return { state: 'waiting', detail: record.staleBecause ?? AT_GATE };
  return {
    state: state === 'submitting' || state === 'queued' ? state : 'starting',
    detail: record.staleBecause ?? detail ?? (record.placement ? null : (entry.refusal?.message ?? null)),
  };
}

function refused({ switchedOff }: Race, name: string, { kind, message, hint }: Refusal): Standing {
  const isSkipped = switchedOff && (kind === 'unreachable' || kind === 'login');
  const cause = message.startsWith(`${name}: `) ? message.slice(name.length + 2) : message;
  return { state: isSkipped ? 'skipped' : 'refused', detail: hint ? `${cause}\n${hint}` : cause };
}
