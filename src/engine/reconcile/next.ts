import { needsFetching, needsKeeper, needsSending, needsUnstaging } from '../../model/needs.ts';
import type { JobRecord, RunRecord } from '../../model/record.ts';
import { openSentTasks } from '../../model/tasks.ts';
import { nextForSpread } from '../spread/next.ts';
import type { Action, View } from './action.ts';
import { nextForHeld } from './next-held.ts';
import { nextForRace } from './next-race.ts';

/** What has to be done for a job now. It is pure: `now` is a steady clock's time, in milliseconds. */
export function next(job: JobRecord, view: View, now: number): Action[] {
  if (!needsKeeper(job) && !view.isBusy('send') && !view.isBusy('fetch')) return [{ type: 'leave' }];
  if (job.kind === 'race') return nextForRace(job, view, now);
  if (job.kind === 'spread') return nextForSpread(job, view, now);
  if (job.kind === 'held') return nextForHeld(job, view);
  if (needsUnstaging(job)) return view.isBusy('send') ? [] : [{ type: 'unstage' }, { type: 'linger' }];
  // A sweep that is cancelled, or over, has nothing more to send.
  return [...(needsSending(job) ? nextForRest(job, view) : []), ...nextForFetch(job, view)];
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
  const isInOtherHands = view.holder('attached', run.id) || view.holder('send', run.id);
  return !isInOtherHands && (needsFetching(run) || view.isBusy('fetch')) ? [{ type: 'fetch' }] : [];
}
