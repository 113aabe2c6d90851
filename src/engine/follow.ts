import type { Backend } from '../backends/backend.ts';
import { isKind, type SortieError } from '../errors.ts';
import type { RunRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { Bell, backoff, throwIfInterrupted } from '../system/time.ts';
import type { Context } from './context.ts';
import { poll } from './poll.ts';
import { lagWindow } from './results/lag.ts';

/** The least time between two queries, even when a job has just been queued or has just failed. */
const URGENT_MS = 1000;

/** Where a log goes. `offset` is how much of it has arrived. */
export interface LogSink {
  readonly offset: number;
  write(chunk: Buffer): Promise<void>;
  /** Called when a job that needed this process in order to start no longer does. */
  handedOver?(): void;
}

/**
 * Streams a job's log until the job is over, through any outage. The job's own files give the log and most news;
 * the scheduler is asked only at the cluster's interval.
 */
export async function follow(
  context: Context,
  start: RunRecord,
  sink: LogSink,
  onChange: (record: RunRecord) => void,
): Promise<RunRecord> {
  if (isFinal(start.status.state)) return start;
  const backend = await context.backend(start.cluster);
  const done = new AbortController();
  const inner = context.alsoStoppedBy(done.signal);
  const signal = inner.signal as AbortSignal;
  let record = start;
  const bell = new Bell(context.clock);
  let ending = false;
  let told: string | undefined;

  const adopt = (next: RunRecord): void => {
    if (isFinal(record.status.state)) return;
    // The first news counts as a change, so that a job that was waiting already says why.
    const news = JSON.stringify([next.status, next.staleBecause]);
    if (news !== told) onChange(next);
    told = news;
    record = next;
    if (isFinal(next.status.state)) done.abort();
  };

  const watch = () =>
    retrying(inner, ['unreachable', 'login', 'cluster'], async (recovered) => {
      for await (const event of backend.files.watch(record, sink.offset, { ...inner.watcher, signal })) {
        recovered();
        if ('log' in event) await sink.write(event.log);
        if ('handedOver' in event) sink.handedOver?.();
        if ('status' in event) {
          // A job's files repeat that it is ending, and would each time wipe out what the scheduler says of that.
          if (!(ending && event.ending && event.status.state === record.status.state))
            adopt(await context.ledger.apply(record, { type: 'reported', status: event.status }));
          ending = event.ending;
          if (ending) bell.ring();
        }
      }
    });

  const intervalMs = start.cluster.pollSeconds * 1000;
  const freshness = (): number => {
    const { state, detail } = record.status;
    const isUrgent = ending || state === 'submitting' || (state === 'queued' && !detail);
    return isUrgent ? Math.min(intervalMs, URGENT_MS) : intervalMs;
  };
  const ask = async (): Promise<void> => {
    // Most jobs start, or fail, before the first query would be of any use.
    await bell.wait(Math.min(intervalMs, 2 * URGENT_MS), signal);
    const polling = { bell, freshness, pauseMs: Math.min(intervalMs, URGENT_MS) / 2 };
    for await (const [now = record] of poll(inner, () => [context.ledger.reread(record)], polling)) adopt(now);
  };

  const outcomes = await Promise.allSettled([watch, ask].map((loop) => loop().finally(() => done.abort())));
  for (const outcome of outcomes) {
    if (outcome.status === 'rejected' && !isKind(outcome.reason, 'interrupted')) throw outcome.reason;
  }
  if (!isFinal(record.status.state)) throwIfInterrupted(signal);
  return record;
}

/** Reads the rest of a log. A finished job has recorded its length, and a lagging disk gets time to show it all. */
export async function drainLog(context: Context, backend: Backend, record: RunRecord, sink: LogSink): Promise<boolean> {
  const { logBytes } = record.status;
  const mayStillLag = lagWindow(backend, record);
  for (let tries = 0; logBytes === undefined || sink.offset < logBytes; tries++) {
    for await (const chunk of backend.files.readLog(record, sink.offset, context.signal)) await sink.write(chunk);
    if (logBytes === undefined || sink.offset >= logBytes) break;
    if (!mayStillLag()) return false;
    await context.clock.sleep(backoff(tries, 200, 5000), context.signal);
  }
  return true;
}

/** Tries until it works or is interrupted, and says once that it is waiting, and why. */
export async function retrying<T>(
  context: Context,
  kinds: SortieError['kind'][],
  work: (recovered: () => void) => Promise<T>,
): Promise<T> {
  let failures = 0;
  let toldKind: string | undefined;
  const recovered = (): void => {
    if (failures) context.note('Connected again.');
    failures = 0;
    toldKind = undefined;
  };
  for (;;) {
    try {
      return await work(recovered);
    } catch (error) {
      if (!isKind(error, ...kinds)) throw error;
      if (toldKind !== error.kind)
        context.note(`${error.message}\n${error.kind === 'login' ? error.hint : 'Nothing is lost. Trying again.'}`);
      toldKind = error.kind;
      await context.clock.sleep(backoff(failures++, 500, 15_000), context.signal);
    }
  }
}
