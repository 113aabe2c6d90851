import type { JobEvent } from '../../model/job-event.ts';
import type { SpreadRecord } from '../../model/record.ts';
import { type ShardState, sentIn } from '../../model/shards.ts';
import { isFinal } from '../../model/status.ts';
import { difference, intersection } from '../../text/range-sets.ts';
import { parseRanges } from '../../text/ranges.ts';

/** What a shard has not been told yet of the cancels that are on record for its sweep. */
export function cancelFor({ cancelRequested, spread }: SpreadRecord, { shard, run }: ShardState): JobEvent | undefined {
  if (!run || run.cancelRequested || isFinal(run.status.state)) return undefined;
  if (cancelRequested) return { type: 'cancel-requested' };
  if (!spread.cancelledTasks || !run.placement) return undefined;
  const sent = intersection(spread.cancelledTasks, sentIn(shard, run));
  const tasks = parseRanges(difference(sent, run.cancelledTasks));
  return tasks.length ? { type: 'cancel-requested', tasks } : undefined;
}
