import { throwIfInterrupted } from '../system/time.ts';

/** Short, as ssh's channel is opened in these rests. */
const BUSY_MS = 5;

/**
 * Synchronous file calls are several times faster than asynchronous ones, but starve timers and signal handlers.
 * A long loop of them runs `if (pace.due) await pace.rest()`.
 */
export class Pace {
  private restedAt = Date.now();

  constructor(readonly signal: AbortSignal | undefined) {}

  get due(): boolean {
    return Math.abs(Date.now() - this.restedAt) > BUSY_MS;
  }

  async rest(): Promise<void> {
    await new Promise(setImmediate);
    throwIfInterrupted(this.signal);
    this.restedAt = Date.now();
  }
}
