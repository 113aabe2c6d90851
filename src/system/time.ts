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

export interface Clock {
  /** This machine's time, in milliseconds since 1970; and in ISO 8601. It can jump. */
  now(): number;
  time(): string;
  /** Milliseconds since some start. It never jumps. */
  elapsed(): number;
  sleep: typeof sleep;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  time: () => new Date().toISOString(),
  elapsed: () => performance.now(),
  sleep,
};

/** Lets news end a pause early. A ring that nobody waits for ends the next pause. */
export class Bell {
  private rung = new AbortController();

  constructor(private readonly clock: Clock) {}

  ring(): void {
    this.rung.abort();
  }

  async wait(milliseconds: number, signal?: AbortSignal): Promise<void> {
    const ring = (): void => this.ring();
    throwIfInterrupted(signal);
    signal?.addEventListener('abort', ring);
    // Through a timer even then, so that work which ends at once cannot starve the event loop.
    await this.clock.sleep(milliseconds, this.rung.signal).catch(() => this.clock.sleep(1));
    signal?.removeEventListener('abort', ring);
    this.rung = new AbortController();
    throwIfInterrupted(signal);
  }
}
