import { join } from 'node:path';
import type { Context } from './context.ts';

/** Held while a process is sending this job. If it is free and the job is still `submitting`, that process died. */
export function senderLock({ places }: Context, { id }: { id: string }): string {
  return join(places.home, 'locks', `send-${id}`);
}

/** Held by the process that sees a race through. It only saves work: two referees would agree. */
export function refereeLock({ places }: Context, { id }: { id: string }): string {
  return join(places.home, 'locks', `referee-${id}`);
}
