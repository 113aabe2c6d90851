import { throwIfInterrupted } from '../../system/time.ts';
import type { Pod } from './objects.ts';

export type Tracking = Readonly<Pick<PodTracker, 'pods' | 'inBackground' | 'pause' | 'wake'>>;

/** Holds a job's pods as a watch reports them, and runs the background work of one follower. */
export class PodTracker {
  /** Oldest first, and `undefined` until the first list has come. */
  pods: Pod[] | undefined;
  private readonly signal: AbortSignal;
  private readonly tasks: Promise<void>[] = [];
  private readonly sleepers = new Set<() => void>();
  private failure: { error: unknown } | undefined;

  constructor(updates: AsyncIterable<Pod[]>, signal: AbortSignal) {
    this.signal = signal;
    signal.addEventListener('abort', () => this.wake());
    this.inBackground(async () => {
      for await (const pods of updates) {
        this.pods = pods;
        this.wake();
      }
    });
  }

  /** If the work fails, the next `pause` throws its error. */
  inBackground(work: () => Promise<void>): void {
    const task = work().catch((error) => {
      this.failure ??= { error };
      this.wake();
    });
    this.tasks.push(task);
  }

  /** Waits until the pods change or someone calls `wake`, and at most this long. */
  async pause(milliseconds: number): Promise<void> {
    if (!this.failure && !this.signal.aborted) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          this.sleepers.delete(wake);
          resolve();
        };
        const timer = setTimeout(wake, milliseconds);
        this.sleepers.add(wake);
      });
    }
    throwIfInterrupted(this.signal);
    if (this.failure) throw this.failure.error;
  }

  wake(): void {
    for (const wake of this.sleepers) wake();
  }

  /** After the signal has fired: waits for the background work to let go of its locks and files. */
  async finished(): Promise<void> {
    await Promise.all(this.tasks);
  }
}
