import { type LoadDriver, Throttled } from '../backends/load/driver.ts';
import { SortieError } from '../errors.ts';
import { backoff, sleep } from '../system/time.ts';
import type { FailureKind, LoadEvent } from './format.ts';

/** A server may still be at work on a request that it has not answered. */
const LOOK_PAUSE_MS = 1000;
const LOOKS = 3;

/** Submits one workload at a time for any number of callers, and records every attempt. */
export class Sender {
  private readonly timeoutMs: number;
  private pausedUntil = 0;
  private nextLook: { indices: number[]; found: Promise<Map<number, string> | undefined> } | undefined;

  constructor(
    private readonly driver: LoadDriver,
    timeoutSeconds: number,
    private readonly record: (event: LoadEvent) => void,
    /** Fires when no more is to be sent. What is under way is still seen through, so that it can be removed. */
    private readonly stopping: AbortSignal,
  ) {
    this.timeoutMs = timeoutSeconds * 1000;
  }

  /** It throws only if no later workload could fare better. */
  async send(index: number, due: number): Promise<void> {
    const fail = (kind: FailureKind, { message }: Error): void =>
      this.record({ event: 'failed', index, at: Date.now(), kind, message });
    let deadline: number | undefined;
    for (let tries = 0; ; tries++) {
      // A pause that the cluster asks of one request holds for all.
      while (this.pausedUntil > Date.now() && !this.stopping.aborted)
        await sleep(this.pausedUntil - Date.now(), this.stopping).catch(() => {});
      if (this.stopping.aborted) return;
      deadline ??= Date.now() + this.timeoutMs;
      try {
        return await this.attempt(index, due);
      } catch (error) {
        if (!(error instanceof SortieError)) throw error;
        if (error instanceof Throttled) {
          const waitMs = Math.round(error.waitMs ?? backoff(tries, 1000, 10_000));
          this.record({ event: 'throttled', index, at: Date.now(), waitMs, message: error.message });
          this.pausedUntil = Math.max(this.pausedUntil, Date.now() + waitMs);
          if (Date.now() < deadline) continue;
          return fail('throttled', error);
        }
        if (error.kind === 'unreachable' || error.kind === 'interrupted') {
          const nativeId = await this.search(index);
          if (nativeId) this.record({ event: 'accepted', index, at: Date.now(), nativeId, isFound: true });
          else if (nativeId === null) fail('lost', error);
          return;
        }
        fail(error.kind === 'login' ? 'login' : 'rejected', error);
        if (error.kind === 'login') throw error;
        return;
      }
    }
  }

  private async attempt(index: number, due: number): Promise<void> {
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), this.timeoutMs);
    this.record({ event: 'sending', index, at: Date.now(), due });
    const { nativeId, throttledBecause } = await this.driver
      .submit(index, timeout.signal)
      .finally(() => clearTimeout(timer));
    if (throttledBecause)
      this.record({ event: 'throttled', index, at: Date.now(), waitMs: 0, message: throttledBecause });
    this.record({ event: 'accepted', index, at: Date.now(), nativeId });
  }

  /** Gives `null` if the cluster says that it lacks the workload, and `undefined` if it does not say. */
  private async search(index: number): Promise<string | null | undefined> {
    const deadline = Date.now() + this.timeoutMs;
    for (let answers = 0; answers < LOOKS; ) {
      const found = await this.lookSoon(index);
      if (found?.has(index)) return found.get(index);
      if (found) answers++;
      else if (Date.now() >= deadline || this.stopping.aborted) return undefined;
    }
    return null;
  }

  /** An outage leaves many in doubt at once, and they share a lookup. */
  private lookSoon(index: number): Promise<Map<number, string> | undefined> {
    if (!this.nextLook) {
      const indices: number[] = [];
      const look = async (): Promise<Map<number, string> | undefined> => {
        await sleep(LOOK_PAUSE_MS);
        this.nextLook = undefined;
        return this.driver.lookUp(indices).catch((error) => {
          if (!(error instanceof SortieError)) throw error;
          return undefined;
        });
      };
      this.nextLook = { indices, found: look() };
    }
    this.nextLook.indices.push(index);
    return this.nextLook.found;
  }
}
