import type { JobSpec } from './spec.ts';

/** How many attempts the user allows in all, or `undefined` if the job is to run just once. */
export function mostAttempts({ requeue, retries }: Pick<JobSpec, 'requeue' | 'retries'>): number | undefined {
  return requeue ? Math.max(requeue.mostAttempts, (retries ?? 0) + 1) : retries ? retries + 1 : undefined;
}
