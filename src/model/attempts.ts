import type { JobSpec } from './spec.ts';

/** How many attempts the user allows in all, or `undefined` if the job is to run just once. */
export function mostAttempts({ requeue, retries }: Pick<JobSpec, 'requeue' | 'retries'>): number | undefined {
  return requeue ? requeue.mostAttempts : retries ? retries + 1 : undefined;
}
