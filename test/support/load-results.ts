import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const START = Date.parse('2025-03-01T12:00:00Z');

/** Writes a result folder as `load run` does. A string among the events is a line as it stands. */
export function writeResults(dir, count, events, run = {}) {
  const job = { cluster: { name: 'kube', type: 'kubernetes' } };
  const arrivals = { kind: 'rate', perSecond: 100 };
  const lines = events.map((event) => `${typeof event === 'string' ? event : JSON.stringify(event)}\n`);
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, 'run.json'), JSON.stringify({ format: 1, id: 'load-k3x9qa', count, arrivals, job, ...run }));
  writeFileSync(join(dir, 'journal.jsonl'), lines.join(''));
  return dir;
}

/** Events, at milliseconds after `START`. */
export const sending = (index, at, due = at) => ({ event: 'sending', index, at: START + at, due: START + due });
export const accepted = (index, at, more = {}) => ({
  event: 'accepted',
  index,
  at: START + at,
  nativeId: `${index}`,
  ...more,
});
export const failed = (index, at, kind, message) => ({ event: 'failed', index, at: START + at, kind, message });
export const throttled = (index, at, waitMs) => ({ event: 'throttled', index, at: START + at, waitMs, message: '429' });
export const seen = (index, stage, at, clock = 'client') => ({ event: 'stage', index, stage, at: START + at, clock });
export const skew = (offsetMs, errorMs) => ({ event: 'clock', at: START, offsetMs, errorMs });
export const resumed = (at) => ({ event: 'resumed', at: START + at });

/** The same journal each time, of a scheduler that falls behind by `lagMs` with each workload. */
export function busyJournal(count, { lagMs = 2, message = 'exceeded quota' } = {}) {
  const offsetMs = 2500;
  let seed = 20_417;
  const wait = (meanMs) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return Math.round(meanMs * (0.5 - Math.log(seed / 2_147_483_647) / 2));
  };
  const events: object[] = [skew(offsetMs, 40)];
  for (let index = 0; index < count; index++) {
    const due = index * 10;
    let at = due + wait(2);
    events.push(sending(index, at, due));
    if (index % 401 === 400) events.push(throttled(index, at, 1000));
    at += wait(30);
    if (index % 250 === 249) {
      events.push(failed(index, at, index % 1000 === 999 ? 'lost' : 'rejected', message));
      continue;
    }
    events.push(accepted(index, at));
    const means = {
      admitted: 300,
      firstPodCreated: 400,
      scheduled: 500 + index * lagMs,
      started: 2000,
      finished: 20_000,
    };
    for (const [stage, meanMs] of Object.entries(means)) {
      at += wait(meanMs);
      const isWatched = stage === 'admitted';
      events.push(
        isWatched ? seen(index, stage, at) : seen(index, stage, Math.floor((at + offsetMs) / 1000) * 1000, 'cluster'),
      );
    }
  }
  return events;
}
