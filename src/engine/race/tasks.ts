import { SortieError } from '../../errors.ts';
import { backoff } from '../../system/time.ts';

interface Task {
  stop?: AbortController;
  failures: number;
  notBefore: number;
}

/** Named work that goes on side by side, so that a cluster which hangs holds up only what needs it. */
export class Tasks {
  private readonly tasks = new Map<string, Task>();
  private wakeUp: (() => void) | undefined;
  private hasNews = false;
  private bug: { error: unknown } | undefined;

  /** Starts the work unless it is running, or has ended within `restMs`, or has failed a moment ago. */
  ensure(name: string, work: (signal: AbortSignal) => Promise<unknown>, restMs = 0): void {
    const task = this.tasks.get(name) ?? { failures: 0, notBefore: 0 };
    this.tasks.set(name, task);
    if (task.stop || performance.now() < task.notBefore) return;
    task.stop = new AbortController();
    const rest = (milliseconds: number): void => {
      task.notBefore = performance.now() + milliseconds;
      task.stop = undefined;
      this.wake();
    };
    work(task.stop.signal).then(
      () => {
        task.failures = 0;
        rest(restMs);
      },
      (error) => {
        if (!(error instanceof SortieError)) this.bug ??= { error };
        rest(backoff(task.failures++, 100, 10_000));
      },
    );
  }

  isRunning(name: string): boolean {
    return this.tasks.get(name)?.stop !== undefined;
  }

  stop(name: string): void {
    this.tasks.get(name)?.stop?.abort();
  }

  wake(): void {
    this.hasNews = true;
    this.wakeUp?.();
  }

  /** Waits for news, at most this long. It throws what a task has thrown that is no `SortieError`. */
  async pause(milliseconds: number): Promise<void> {
    await new Promise<void>((resolve) => {
      // Through a timer even then, so that work which ends at once cannot starve the event loop.
      const timer = setTimeout(resolve, this.hasNews ? 1 : milliseconds);
      this.wakeUp = () => {
        clearTimeout(timer);
        setTimeout(resolve, 1);
      };
    });
    [this.hasNews, this.wakeUp] = [false, undefined];
    if (this.bug) throw this.bug.error;
  }
}
