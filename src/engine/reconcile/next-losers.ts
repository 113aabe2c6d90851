import type { RaceRecord, RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import type { EntrantState } from '../race/entrants.ts';
import type { Action, View } from './action.ts';
import { owedForCancel } from './cancel.ts';

/** Withdraws an entrant that is out, and removes what is left of it. A run that has had the job keeps its files. */
export function clearing({ entry, record: run }: EntrantState, view: View): Action[] {
  if (run && !isFinal(run.status.state)) return cancelling(run);
  if (entry.hadJob) return [];
  if (run && !run.removed) return [{ type: 'discard', run }];
  return entry.stagedOn && !view.holder('send', entry.id) ? [{ type: 'unstage-entrant', entrant: entry.id }] : [];
}

/** Whether `clearing` is done with it. */
export function isCleared(job: RaceRecord, { entry, record }: EntrantState, view: View): boolean {
  if (entry.hadJob) return !record || isFinal(record.status.state);
  // The lock comes first, as a sender adds its record before it lets go of that.
  if (view.holder('send', entry.id) || entry.stagedOn) return false;
  return Boolean((view.related(job, entry) ?? { removed: true }).removed);
}

export function cancelling(run: RunRecord | undefined): Action[] {
  if (!run || isFinal(run.status.state)) return [];
  if (!run.cancelRequested) return [{ type: 'record', job: run, event: { type: 'cancel-requested' } }];
  const type = owedForCancel(run);
  return type ? [{ type, run }] : [];
}
