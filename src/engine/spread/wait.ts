import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { RunRecord, SpreadRecord } from '../../model/record.ts';
import { parseRanges } from '../../text/ranges.ts';
import type { Context } from '../context.ts';
import { retrying } from '../follow.ts';
import { whileAttached } from '../keeper/attached.ts';
import { type Collected, collectOutputs } from '../results/collect.ts';
import { type Listeners, OUTAGE, releaseIfDownloaded } from '../results/fetch.ts';
import { outputDirOf } from '../results/output-dir.ts';
import { endedTasks, readTaskLogs } from '../results/sweep.ts';
import { mergedSweep } from './describe.ts';
import { followShards } from './follow.ts';
import { afterPull, NOTHING, oneAtATime, together } from './results.ts';

/** Follows a sweep to its end, through any outage, and fetches each task as it ends. */
export async function waitForSpread(context: Context, start: SpreadRecord, listeners: Listeners): Promise<void> {
  const { ledger } = context;
  const { onLog } = listeners;
  const mostBytes = Math.min(...start.spread.lanes.map(({ spec }) => spec.limits.pullBytes));
  const [withinLimit, printing] = [oneAtATime(), oneAtATime()];
  let all: Collected = NOTHING;
  const fetchShard = async (inner: Context, first: RunRecord): Promise<void> => {
    const backend = await inner.backend(first.cluster);
    for await (const { sweep, tasks } of endedTasks(inner, first, () => {})) {
      const downloaded = new Set(parseRanges(sweep.collectedTasks));
      const dir = outputDirOf(sweep);
      const isGone = (task: number): boolean => !existsSync(join(dir, String(task)));
      const wanted = sweep.removed ? [] : tasks.filter((task) => !downloaded.has(task) || isGone(task));
      // What a cluster cannot keep must come now, whatever its name or size.
      const takesAll = !backend.supports.keepsFiles || sweep.spec.autoPull !== undefined;
      const collect = async (): Promise<void> => {
        const choice = takesAll ? { all: true } : { mostBytes: Math.max(0, mostBytes - all.bytes) };
        const came = await collectOutputs(inner, backend, sweep, { ...choice, tasks: wanted });
        all = together([all, came]);
      };
      if (wanted.length)
        await retrying(inner, OUTAGE, async () => {
          // A cluster that is out of reach must not keep the others waiting for their turn.
          await backend.connection.connect(inner.signal);
          await (takesAll ? collect() : withinLimit(collect));
        });
      if (onLog) await printing(() => readTaskLogs(inner, backend, ledger.reread(sweep), tasks, onLog));
    }
    await releaseIfDownloaded(inner, backend, first);
  };
  await followShards(context, start, listeners.onChange, (inner, run) =>
    whileAttached(inner, run, (current) => fetchShard(inner, current)),
  );
  const { lostResults: lost } = mergedSweep(ledger, start);
  listeners.onPulled?.({ id: start.id, outputDir: outputDirOf(start), ...all, lost });
  if (lost) context.note(lost);
  await afterPull(context, start, false);
}
