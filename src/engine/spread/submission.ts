import { shardId } from '../../model/id.ts';
import type { Lane } from '../../model/race.ts';
import type { Submission } from '../../model/run.ts';
import type { Shard } from '../../model/spread.ts';
import { taskIds } from '../../model/sweep.ts';
import { heldDetail, linkChain } from '../chain.ts';
import type { Context } from '../context.ts';
import { namesOf } from './lanes.ts';
import { firstShares } from './share-out.ts';

/** A shard as its cluster gets it. Waiting for earlier jobs, and `on_pull`, are left to the whole. */
export function shardSubmission(sweep: Submission, lane: Lane, shard: Shard): Submission {
  const { cluster, spec, snapshot, git, prepareDigests } = lane;
  const own = { axes: [], ...spec.sweep, only: shard.tasks, maxParallel: shard.slots };
  return {
    ...{ id: shard.id, submittedAt: shard.submittedAt, project: sweep.project, cluster, snapshot, git, prepareDigests },
    spec: { ...spec, sweep: own, onPull: undefined, after: undefined },
    from: sweep.from,
    handoffs: sweep.handoffs,
    shard: { id: sweep.id, submittedAt: sweep.submittedAt, only: sweep.spec.sweep?.only },
  };
}

/** The sweep with the jobs that it waits for or gets files from. No cluster can wait for another's, so this machine does. */
export async function withEarlierJobs(context: Context, drafted: Submission): Promise<Submission> {
  return { ...drafted, ...(await linkChain(context, drafted, undefined, { anywhere: true })) };
}

/** The shards that a sweep starts with if all its clusters take theirs, for a dry run. `lane` is an index into `lanes`. */
export async function shardsForDryRun(
  context: Context,
  drafted: Submission,
  lanes: Lane[],
): Promise<{ lane: number; job: Submission }[]> {
  const sweep = await withEarlierJobs(context, drafted);
  const held = heldDetail(context.ledger, sweep, namesOf(lanes));
  if (held) context.note(held);
  return firstShares(lanes, taskIds(sweep.spec)).map((share, index) => {
    const shard = { ...share, id: shardId(sweep.id, index + 1), submittedAt: sweep.submittedAt };
    return { lane: share.lane, job: shardSubmission(sweep, lanes[share.lane] as Lane, shard) };
  });
}
