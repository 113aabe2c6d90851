import type { RaceRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { brokenDependency, heldDetail, predecessorsOf } from '../chain.ts';
import { runsOf } from '../race/entrants.ts';
import type { Action, View } from './action.ts';

/** A race that waits for other jobs has no entrant on any cluster. */
export function whileHeld(job: RaceRecord, view: View): Action[] {
  // In this order, as a job that fails between the two readings must not pass for one whose end releases this one.
  const because = heldDetail(view, job, 'each place');
  const broken = brokenDependency(view, job);
  if (broken) return [{ type: 'record', job, event: { type: 'never-ran', reason: 'dependency', detail: broken } }];
  if (because !== job.race.heldBecause) return [{ type: 'record', job, event: { type: 'race-held', because } }];
  return predecessorsOf(view, job)
    .flatMap(({ record }) => (record && record.kind !== 'race' ? runsOf(view, record) : []))
    .flatMap((run): Action[] => (isFinal(run.status.state) ? [] : [{ type: 'observe', run }]));
}
