import { isSetback } from '../../errors.ts';
import { publicId } from '../../model/race.ts';
import type { RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import type { Context } from '../context.ts';
import { followJob } from '../follow-job.ts';
import { earlierRunsOf } from '../race/entrants.ts';
import { refresh } from '../reconcile/observe.ts';
import type { Choice } from './choose.ts';
import { type Collected, collectOutputs } from './collect.ts';
import { followAndFetch, type Listeners, type Pulled, releaseIfDownloaded } from './fetch.ts';
import { type OnLog, withLogCopy } from './log-copy.ts';
import { runOnPull } from './on-pull.ts';

/** As `fetchResults`, for a job that may move: it follows every run, and fetches what each has left. */
export async function fetchAcrossMoves(context: Context, start: RunRecord, listeners: Listeners): Promise<RunRecord> {
  const { onLog, onChange, onPulled } = listeners;
  let told = 0;
  const last = await withLogCopy(start, onLog, async (sink) => {
    const ended = await followJob(context, start, sink, onChange);
    told = sink.offset;
    return ended;
  });
  let pulled: Pulled | undefined;
  const record = await followAndFetch(context, last, {
    onLog: onLog && skipping(told, onLog),
    onPulled: (own) => {
      pulled = own;
    },
  });
  const mostBytes = Math.max(0, record.spec.limits.pullBytes - (pulled?.bytes ?? 0));
  const all = await withEarlierRuns(context, record, pulled, { mostBytes }, ({ collected }) => !collected);
  if (pulled) onPulled?.({ ...pulled, ...all });
  if (record.lostResults) context.note(record.lostResults);
  await runOnPull(context, record);
  return record;
}

/** Adds to what came from a job's last run the files that only its earlier runs have. Newer versions win. */
export async function withEarlierRuns(
  context: Context,
  last: RunRecord,
  own: Collected | undefined,
  choice: Choice,
  isWanted: (run: RunRecord) => boolean = () => true,
): Promise<Collected> {
  const { ledger } = context;
  let all = own ?? { files: [], bytes: 0, alreadyHome: 0, left: [] };
  const runs = earlierRunsOf(ledger, last).filter((run) => !run.removed && !run.released && isWanted(run));
  await refresh(context, runs);
  // What travelled and is not in the last run's folder, the job itself has removed.
  const hasFiles = all.files.length + all.alreadyHome + all.left.length > 0;
  const hasRun = (hasFiles || last.status.state === 'succeeded') && !ledger.reread(last).lostResults;
  for (const run of ledger.rereadAll(runs)) {
    const skipsCheckpoint = hasRun && !choice.all && !choice.globs?.length;
    const except = new Set(all.left.map(({ path }) => path));
    try {
      const backend = await context.backend(run.cluster);
      const more = await collectOutputs(context, backend, run, { ...choice, earlier: { except, skipsCheckpoint } });
      all = {
        files: [...all.files, ...more.files],
        bytes: all.bytes + more.bytes,
        alreadyHome: all.alreadyHome + more.alreadyHome,
        left: [...all.left, ...more.left],
        lost: all.lost ?? (run.spec.checkpoint && more.lost),
      };
      if (isFinal(last.status.state)) await releaseIfDownloaded(context, backend, run);
    } catch (error) {
      if (!isSetback(error)) throw error;
      if (skipsCheckpoint && !run.spec.checkpoint) continue;
      const why = `the files of earlier attempts on ${run.cluster.name} could not be fetched`;
      context.note(`${error.message}\nSo ${why}. To fetch: sortie pull ${publicId(run)}`);
      all = { ...all, left: [...all.left, { path: '.', bytes: 0, why }] };
    }
  }
  return all;
}

function skipping(bytes: number, onLog: OnLog): OnLog {
  let left = bytes;
  return (chunk) => {
    const rest = chunk.subarray(left);
    left = Math.max(0, left - chunk.length);
    return rest.length ? onLog(rest) : undefined;
  };
}
