import { join } from 'node:path';
import type { Context } from './context.ts';

/** Held while a process is sending this job. If it is free and the job is still `submitting`, that process died. */
export function senderLock({ places }: Context, { id }: { id: string }): string {
  return join(places.home, 'locks', `send-${id}`);
}

/** Held by the process that tends a job. It only saves work: two would do no harm. */
export function keeperLock({ places }: Context, { id }: { id: string }): string {
  return join(places.home, 'locks', `keeper-${id}`);
}

/** Held by a command that follows or downloads a job. Its keeper stands by meanwhile. */
export function attachedLock({ places }: Context, { id }: { id: string }): string {
  return join(places.home, 'locks', `attached-${id}`);
}

/** Held by a keeper while it follows or downloads a job. */
export function fetchLock({ places }: Context, { id }: { id: string }): string {
  return join(places.home, 'locks', `fetch-${id}`);
}
