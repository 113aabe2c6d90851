import type { HeldRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { brokenDependency, heldDetail, predecessorsOf } from '../chain.ts';
import { runsOf } from '../race/entrants.ts';
import type { Action, View } from './action.ts';

export function nextForHeld(job: HeldRecord, view: View): Action[] {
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
  const actions = predecessorsOf(view, job)
    .flatMap(({ record }) => (record && record.kind !== 'race' ? runsOf(view, record) : []))
    .flatMap((run): Action[] => (isFinal(run.status.state) ? [] : [{ type: 'observe', run }]));
  if (detail === job.status.detail) return actions;
  return [...actions, { type: 'record', job, event: { type: 'waits', detail, waitReason: 'dependency' } }];
}
