import { setTimeout as delay } from 'node:timers/promises';
import { inTurns } from '../system/turns.ts';
import type { Arrivals } from './format.ts';

/** Calls `send` for each workload when it is due, until the signal fires. It always waits for the calls under way. */
export async function arrive(
  arrivals: Arrivals,
  indices: number[],
  mostAtOnce: number,
  send: (index: number, due: number) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  const pause = (milliseconds: number): Promise<unknown> => delay(milliseconds, undefined, { signal }).catch(() => {});
  const sendUnlessStopped = async (index: number, due: number): Promise<void> =>
    signal.aborted ? undefined : send(index, due);
  if (arrivals.kind === 'concurrency') {
    await inTurns(indices, arrivals.concurrency, (index) => sendUnlessStopped(index, Date.now()));
  } else if (arrivals.kind === 'batches') {
    for (let at = 0; at < indices.length && !signal.aborted; at += arrivals.size) {
      if (at) await pause(arrivals.delaySeconds * 1000);
      const due = Date.now();
      await inTurns(indices.slice(at, at + arrivals.size), mostAtOnce, (index) => sendUnlessStopped(index, due));
    }
  } else {
    // Each has its time from the start, so a slow server delays no later one's, and cannot hide its own delay.
    const start = Date.now();
    const { perSecond, burst = 1 } = arrivals;
    await inTurns([...indices.entries()], mostAtOnce, async ([place, index]) => {
      const due = Math.round(start + ((place - (place % burst)) * 1000) / perSecond);
      while (!signal.aborted && due > Date.now()) await pause(due - Date.now());
      await sendUnlessStopped(index, due);
    });
  }
}
