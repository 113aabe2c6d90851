import { claimName, type Leg } from '../../model/race.ts';
import type { RaceRecord, RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { type EntrantState, isLive, latestOf } from '../race/entrants.ts';
import type { Action, Memory, View } from './action.ts';
import { cancelling } from './next-losers.ts';

/** Whether the winner may yet wait for another attempt. On a plain machine, that starts at once. */
export function mayMove({ race, cancelRequested }: RaceRecord, { status, cluster }: RunRecord): boolean {
  const isQueueing = cluster.type !== 'local' && cluster.type !== 'ssh';
  return Boolean(race.moves) && isQueueing && !cancelRequested && !isFinal(status.state);
}

/** A winner that waits again may have ended an attempt. */
export function betweenAttempts(winner: RunRecord, { racedFor }: Memory): Action[] {
  const standing = `${winner.id} ${winner.status.attempt}`;
  const isWaiting = winner.status.state === 'queued' && !winner.staleBecause && !winner.cancelRequested;
  return isWaiting && standing !== racedFor ? [{ type: 'open-leg', run: winner, standing }] : [];
}

export interface HolderSteps {
  actions: Action[];
  /** Whether it has been looked at, with or without an answer. */
  hasLooked: boolean;
  /** Whether the leg's claim is known to be another's. */
  isOut: boolean;
}

/** The holder's gate is not watched: on Kubernetes that would tie its volume to a helper pod's node. */
export function stepsForHolder(job: RaceRecord, leg: Leg, { entry, record }: EntrantState, view: View): HolderSteps {
  const run = record as RunRecord;
  const { claim, holder } = view.memory;
  const last = holder?.round === leg.round ? holder : undefined;
  const at = last?.sighting?.at;
  const { state, attempt, hasMoved } = run.status;
  const standing = JSON.stringify([claim, isFinal(state), attempt, hasMoved]);
  const isOut = at === 'expired';
  const isKnown = isOut || at === 'passed' || (at && standing === last?.standing && state !== 'running');
  const actions: Action[] = isKnown ? [] : [{ type: 'look-at-holder', run, standing }];
  if (isOut || job.cancelRequested) actions.push(...cancelling(run));
  // After a void round, its cluster gets a new entrant like any other.
  if (isOut && (claim !== claimName(job.id, leg.round) || entry.hadJob) && !entry.isSpent)
    actions.push({ type: 'record', job, event: { type: 'entrant-changed', id: entry.id, isSpent: true } });
  return { actions, isOut, hasLooked: last !== undefined };
}

/** No entrant is left, and the holder cannot go on. The job is not given up: it has a checkpoint, and attempts left. */
export function whenAllAreOut(job: RaceRecord, leg: Leg, contenders: EntrantState[]): Action[] {
  if (!job.cancelRequested)
    return latestOf(contenders).map(({ entry }) => ({ type: 'enter-later', entrant: entry.id }));
  // The job ends with the run that has its log and files.
  const event = { type: 'weighed', winner: leg.holder, round: leg.round } as const;
  return contenders.some(isLive) ? [] : [{ type: 'record', job, event }];
}

/** A machine that has adopted such a job cannot tell a loser from a run that had the job or may get it, so it only looks. */
export function nextForAdoptedMoving(job: RaceRecord, entrants: EntrantState[], view: View): Action[] {
  const winner = entrants.find(({ entry }) => entry.id === job.race.winner)?.entry;
  const open = entrants.filter(({ entry }) => !winner || (entry.after ?? 0) > (winner.after ?? 0));
  const hasSeenAll = open.every(({ entry }) => view.memory.seen.get(entry.id)?.isOver);
  if (isFinal(job.status.state) || (winner && hasSeenAll)) return [{ type: 'record', job, event: { type: 'settled' } }];
  const live = entrants.filter(isLive).map(({ record }): Action => ({ type: 'observe', run: record as RunRecord }));
  return [...live, { type: 'look-for-winner' }];
}
