import type { JobEvent } from '../../model/job-event.ts';
import { claimName, isInLeg, startsLater } from '../../model/race.ts';
import type { RaceRecord, RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { describeEntrants, noWinnerText } from '../race/describe.ts';
import {
  type EntrantState,
  entrantsOf,
  hasForfeited,
  isDecided,
  isLive,
  isUnsent,
  latestOf,
} from '../race/entrants.ts';
import { fallsBack } from '../race/false-start.ts';
import { sightingsOf } from '../race/sightings.ts';
import type { Action, View } from './action.ts';
import { whileHeld } from './next-held-race.ts';
import { betweenAttempts, mayMove, nextForAdoptedMoving, stepsForHolder, whenAllAreOut } from './next-leg.ts';
import { cancelling, clearing, isCleared } from './next-losers.ts';

/** With no news of any gate, a decision is tried again after this long. */
const REWEIGH_MS = 500;
/** So that a lane whose gates keep expiring does not take GPUs for ever. */
const MOST_ENTRIES_IN_A_LANE = 4;

export function nextForRace(job: RaceRecord, view: View, now: number): Action[] {
  const entrants = entrantsOf(view, job);
  const { race } = job;
  if (job.isAdopted && race.moves) return nextForAdoptedMoving(job, entrants, view);
  const observed = entrants.filter(
    (each) => isLive(each) && !(each.entry.id === race.winner && race.isKeptOpen && !race.moves),
  );
  const queries = observed.map(({ record }): Action => ({ type: 'observe', run: record as RunRecord }));
  if (isDecided(job)) return [...queries, ...afterDecision(job, entrants, view)];
  if (job.isAdopted) return [...queries, { type: 'look-for-winner' }];
  if (race.heldBecause && !job.cancelRequested) return whileHeld(job, view);
  const contenders = entrants.filter(({ entry }) => isInLeg(race, entry));
  const bygone = entrants.filter((each) => !contenders.includes(each));
  return [...queries, ...bygone.flatMap((each) => clearing(each, view)), ...beforeDecision(job, contenders, view, now)];
}

function beforeDecision(job: RaceRecord, contenders: EntrantState[], view: View, now: number): Action[] {
  const { claim = claimName(job.id, 1), outOfSight, weighed, provided } = view.memory;
  const { leg } = job.race;
  const seen = sightingsOf(job, view.memory);
  const isSubmitting = view.memory.isOriginal && !leg;
  const holder = contenders.find(({ entry }) => entry.id === leg?.holder);
  const entrants = contenders.filter((each) => each !== holder);
  const ofHolder = leg && holder && stepsForHolder(job, leg, holder, view);
  const record = (event: JobEvent): Action => ({ type: 'record', job, event });
  const actions: Action[] = job.cancelRequested ? [{ type: 'linger' }] : [];
  actions.push(...(ofHolder?.actions ?? []));
  let hasNewlySpent = false;
  for (const entrant of entrants) {
    const { entry, record: run } = entrant;
    const gate = seen.get(entry.id)?.at ?? entry.gate;
    const isSpent = entry.isSpent || hasLostItsChance(job, entrant, view, claim) || undefined;
    hasNewlySpent ||= isSpent !== entry.isSpent;
    if (gate !== entry.gate || isSpent !== entry.isSpent)
      actions.push(record({ type: 'entrant-changed', id: entry.id, gate, isSpent }));
    actions.push(...watching(run, view));
    if (entry.isSpent || entry.withdrawnBecause || job.cancelRequested) actions.push(...cancelling(run));
  }
  const sightings = JSON.stringify([claim, ...seen]);
  if (sightings !== weighed?.sightings || now - weighed.at > REWEIGH_MS) actions.push({ type: 'decide', sightings });

  // As with any job, a submission that was cut off before a cluster took it is not taken up again.
  const mayEnter =
    !job.cancelRequested && (isSubmitting || startsLater(job) || contenders.some((each) => each.record?.placement));
  // The home may have run the job already, or be out of reach, and then an entrant would only hold GPUs at its gate.
  const isHoldersRound = leg && claim === claimName(job.id, leg.round) && !holder?.entry.hadJob;
  const home = (isHoldersRound ? holder : entrants.find((each) => each.record?.entrant?.claim === claim))?.record;
  const isHomeInSight = !home?.placement || seen.get(home.id)?.at === 'away';
  const unsent = mayEnter ? entrants.filter(isUnsent) : [];
  const sendable = unsent.filter(({ entry }) => typeof provided.get(entry.lane) !== 'string');
  if (isHomeInSight || isSubmitting)
    for (const { entry } of sendable) actions.push({ type: 'enter', entrant: entry.id });
  if (weighed?.sightings !== sightings || job.race.blockedBecause) return actions;

  const hasLooked = entrants.every(({ record: run }) => !run?.placement || seen.has(run.id) || outOfSight.has(run.id));
  // Not this reconciler's own name: two that have the race would overwrite each other's without end.
  const by = view.holder('keeper', job.id);
  if (hasLooked && ofHolder?.hasLooked !== false && by && job.race.caughtUpBy !== by)
    actions.push(record({ type: 'caught-up', by }));
  const again = mayEnter ? latestOf(contenders).filter((each) => mayEnterAgain(each, contenders)) : [];
  if (isHomeInSight) for (const { entry } of again) actions.push(record({ type: 'entered-again', id: entry.id }));
  const isOut = ({ record: run, entry }: EntrantState): boolean =>
    (job.cancelRequested || !view.isBusy('enter', entry.id)) && (!run || Boolean(seen.get(entry.id)?.isOver));
  // While the submission goes on, it may still log in and enter a lane again.
  if (sendable.length || again.length || hasNewlySpent || !entrants.every(isOut) || view.holder('send', job.id))
    return actions;
  // A later command may have what the unsent entrants need.
  if (unsent.length) return ofHolder?.hasLooked === false ? actions : [...actions, { type: 'leave' }];
  if (leg) return ofHolder?.isOut ? [...actions, ...whenAllAreOut(job, leg, contenders)] : actions;
  // Another machine, or the scheduler's own command, has cancelled all that were still in the running.
  const last = latestOf(entrants).flatMap(({ record: run }) => (run?.placement ? run : []));
  const isCancelled = last.length > 0 && last.every((run) => run.status.state === 'cancelled' && !run.cancelRequested);
  return [...actions, record({ type: 'never-ran', detail: noWinnerText(describeEntrants(view, job)), isCancelled })];
}

function afterDecision(job: RaceRecord, entrants: EntrantState[], view: View): Action[] {
  const { race, cancelRequested } = job;
  const winner = entrants.find(({ entry }) => entry.id === race.winner)?.record;
  const losers = entrants.filter(({ entry }) => entry.id !== race.winner);
  const actions = losers.flatMap((each) => clearing(each, view));
  if (winner && hasForfeited(winner))
    return [...actions, { type: winner.removed ? 'forfeit' : 'discard', run: winner }];
  if (winner && fallsBack(job, winner)) return [...actions, { type: 'fall-back', run: winner }];
  const owed = cancelRequested ? cancelling(winner) : [];
  const needsKeeper = winner && !(race.isLaunched && (race.isKeptOpen || isFinal(winner.status.state)));
  if (needsKeeper) {
    const gate = view.memory.seen.get(winner.id);
    actions.push(...watching(winner, view));
    if (!race.isLaunched) actions.push({ type: 'launch', run: winner });
    else if (gate?.at === 'waiting' && gate.instance !== view.memory.openedInstance)
      actions.push({ type: 'open-gate', run: winner, instance: gate.instance });
  }
  if (winner && mayMove(job, winner))
    return [...actions, ...(race.isLaunched ? betweenAttempts(winner, view.memory) : [])];
  if (!needsKeeper || winner.staleBecause) actions.push({ type: 'linger' });
  if (!needsKeeper && !owed.length && losers.every((each) => isCleared(job, each, view)))
    return [{ type: 'record', job, event: { type: 'settled' } }];
  return [...actions, ...owed];
}

/** An entrant's gate is watched until it is over, and then looked at once more. */
function watching(run: RunRecord | undefined, { memory }: View): Action[] {
  if (!run || !isFinal(run.status.state)) return run?.placement ? [{ type: 'watch-gate', run }] : [];
  return memory.seen.get(run.id)?.isOver ? [] : [{ type: 'look-at-gate', run }];
}

/** Whether it can no longer win, through no fault of its cluster. */
function hasLostItsChance(job: RaceRecord, { entry, record }: EntrantState, view: View, claim: string): boolean {
  if (!record) return false;
  const gate = view.memory.seen.get(entry.id);
  // A cancel from another machine shuts the gate too, and must not have the lane entered again.
  if (gate?.at === 'expired') return !gate.isCancelled || Boolean(record.cancelRequested);
  if (!isFinal(record.status.state)) return record.entrant?.claim !== undefined && record.entrant.claim !== claim;
  if (record.placement || entry.refusal || view.holder('send', entry.id)) return false;
  // The sender writes a refusal before it lets go of its lock, which may be after `job` was read.
  const { race } = (view.related(job, job) ?? job) as RaceRecord;
  return !race.entries.find(({ id }) => id === entry.id)?.refusal;
}

function mayEnterAgain({ entry }: EntrantState, contenders: EntrantState[]): boolean {
  const inLane = contenders.filter((each) => each.entry.lane === entry.lane);
  return Boolean(entry.isSpent) && inLane.length < MOST_ENTRIES_IN_A_LANE;
}
