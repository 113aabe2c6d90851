import { shardId } from '../../model/id.ts';
import type { Lane } from '../../model/race.ts';
import type { Submission } from '../../model/run.ts';
import type { Shard } from '../../model/spread.ts';
import { taskIds } from '../../model/sweep.ts';
import { firstShares } from './share-out.ts';

/** A shard as its cluster gets it. Waiting for earlier jobs, and `on_pull`, are left to the whole. */
export function shardSubmission(sweep: Submission, lane: Lane, shard: Shard): Submission {
  const { cluster, spec, snapshot, git, prepareDigests } = lane;
  const own = { axes: [], ...spec.sweep, only: shard.tasks, maxParallel: shard.slots };
  return {
    ...{ id: shard.id, submittedAt: shard.submittedAt, project: sweep.project, cluster, snapshot, git, prepareDigests },
    spec: { ...spec, sweep: own, onPull: undefined, after: undefined },
    shard: { id: sweep.id, submittedAt: sweep.submittedAt },
  };
}

/** The shards that a sweep starts with if all its clusters take theirs, for a dry run. `lane` is an index into `lanes`. */
export function firstShards(sweep: Submission, lanes: Lane[]): { lane: number; job: Submission }[] {
  return firstShares(lanes, taskIds(sweep.spec)).map((share, index) => {
    const shard = { ...share, id: shardId(sweep.id, index + 1), submittedAt: sweep.submittedAt };
    return { lane: share.lane, job: shardSubmission(sweep, lanes[share.lane] as Lane, shard) };
  });
}
