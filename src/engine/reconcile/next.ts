import { needsFetching, needsKeeper, needsSending } from '../../model/needs.ts';
import { type HeldRecord, isRun, type JobRecord, type RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { openSentTasks } from '../../model/tasks.ts';
import { brokenDependency, heldDetail, predecessorsOf } from '../chain.ts';
import type { Action, View } from './action.ts';
import { nextForRace } from './next-race.ts';

/** What has to be done for a job now. It is pure: `now` is a steady clock's time, in milliseconds. */
export function next(job: JobRecord, view: View, now: number): Action[] {
  if (!needsKeeper(job) && !view.isBusy('send') && !view.isBusy('fetch')) return [{ type: 'leave' }];
  if (job.kind === 'race') return nextForRace(job, view, now);
  if (job.kind === 'held') return nextForHeld(job, view);
  // A sweep that is cancelled, or over, has nothing more to send.
  return [...(needsSending(job) ? nextForRest(job, view) : []), ...nextForFetch(job, view)];
}

function nextForHeld(job: HeldRecord, view: View): Action[] {
  // In this order, as a job that fails between the two readings must not pass for one whose end releases this one.
  const detail = heldDetail(view, job);
  const broken = brokenDependency(view, job);
  if (broken) return [{ type: 'record', job, event: { type: 'never-ran', reason: 'dependency', detail: broken } }];
  const provided = view.memory.provided.get(0);
  if (provided === undefined) return [{ type: 'recover' }];
  if (provided !== true) {
    const stays = `It stays held. ${provided} Or cancel it, and submit it again.`;
    return [{ type: 'record', job, event: { type: 'waits', detail: stays, waitReason: 'client' } }, { type: 'leave' }];
  }
  if (!detail) return [{ type: 'send' }];
  const actions = predecessorsOf(view, job).flatMap(({ record }): Action[] =>
    record && isRun(record) && !isFinal(record.status.state) ? [{ type: 'observe', run: record }] : [],
  );
  if (detail === job.status.detail) return actions;
  return [...actions, { type: 'record', job, event: { type: 'waits', detail, waitReason: 'dependency' } }];
}

function nextForRest(sweep: RunRecord, { memory }: View): Action[] {
  const provided = memory.provided.get(0);
  if (provided === undefined) return [{ type: 'recover' }];
  if (provided !== true)
    return [{ type: 'record', job: sweep, event: { type: 'rest-blocked', because: provided } }, { type: 'leave' }];
  const open = openSentTasks(sweep);
  // Until a task has ended, the answer would be the same.
  const hasRoom = open === 0 || open < (memory.openAtLastOffer ?? Number.POSITIVE_INFINITY);
  return [{ type: 'observe', run: sweep }, ...(hasRoom ? [{ type: 'send-rest' as const }] : [])];
}

/** The keeper stands by while a command sends or follows the job. A fetch goes on until it has released the job. */
function nextForFetch(run: RunRecord, view: View): Action[] {
  const isInOtherHands = view.isLocked('attached', run.id) || view.isLocked('send', run.id);
  return !isInOtherHands && (needsFetching(run) || view.isBusy('fetch')) ? [{ type: 'fetch' }] : [];
}
