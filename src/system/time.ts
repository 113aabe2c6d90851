import { setTimeout as delay } from 'node:timers/promises';
import { SortieError } from '../errors.ts';

export function interrupted(): SortieError {
  return new SortieError('interrupted', 'Interrupted.');
}

export function throwIfInterrupted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw interrupted();
}

export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await delay(milliseconds, undefined, { signal }).catch(() => {
    throw interrupted();
  });
}

/** A pause that doubles with each failure, spread out so that many clients do not retry together. */
export function backoff(failures: number, firstMs: number, longestMs: number): number {
  return Math.min(longestMs, firstMs * 2 ** failures) * (0.5 + Math.random() / 2);
}
