import type { Context } from '../context.ts';
import type { Action } from '../reconcile/action.ts';
import type { KeptJob } from '../reconcile/kept-job.ts';

export async function performForSpread(_context: Context, _job: KeptJob, _action: Action): Promise<unknown> {
  throw new Error('UNBUILT');
}
