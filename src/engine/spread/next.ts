import type { SpreadRecord } from '../../model/record.ts';
import type { Action, View } from '../reconcile/action.ts';

export function nextForSpread(_job: SpreadRecord, _view: View, _now: number): Action[] {
  return [{ type: 'leave' }];
}
