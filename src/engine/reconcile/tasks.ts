import { backoff, type Clock } from '../../system/time.ts';

interface Task {
  stop?: AbortController;
  failures: number;
  notBefore: number;
}

/** Named work that goes on side by side, so that a cluster which hangs holds up only what needs it. */
export class Tasks {
  private readonly tasks = new Map<string, Task>();

  /** `onEnd` gets the number of failures in a row, which is 0 after a success. */
  constructor(
    private readonly clock: Clock,
    private readonly onEnd: (name: string, error: unknown, failures: number) => void,
  ) {}

  /** Starts the work unless it is running, or has ended within `restMs`, or has failed a moment ago. */
  ensure(name: string, work: (signal: AbortSignal) => Promise<unknown>, restMs = 0): void {
    const task = this.tasks.get(name) ?? { failures: 0, notBefore: 0 };
    this.tasks.set(name, task);
    if (task.stop || this.clock.elapsed() < task.notBefore) return;
    const stop = new AbortController();
    task.stop = stop;
    const end = (hasFailed: boolean, error?: unknown): void => {
      task.failures = hasFailed && !stop.signal.aborted ? task.failures + 1 : 0;
      task.notBefore = this.clock.elapsed() + (task.failures ? backoff(task.failures - 1, 100, 10_000) : restMs);
      task.stop = undefined;
      this.onEnd(name, error, task.failures);
    };
    work(stop.signal).then(
      () => end(false),
      (error) => end(true, error),
    );
  }

  isRunning(name: string): boolean {
    return this.tasks.get(name)?.stop !== undefined;
  }

  stopWhere(isUnwanted: (name: string) => boolean): void {
    for (const [name, { stop }] of this.tasks) if (isUnwanted(name)) stop?.abort();
  }
}
