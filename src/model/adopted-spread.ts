import { difference, intersection, union } from '../text/range-sets.ts';
import { formatRanges } from '../text/ranges.ts';
import type { SpreadRecord } from './record.ts';
import type { Submission } from './run.ts';
import type { Shard } from './spread.ts';
import type { Status } from './status.ts';
import { taskIds } from './sweep.ts';

const WAITING: Status = { state: 'queued', attempt: 1 };

/** The sweep of a shard, as yet with no shards. Only the machine that submitted it sends or moves its tasks. */
export function adoptedSpreadOf({ shard, project, cluster, spec: own, git }: Submission): SpreadRecord {
  const { id = '', submittedAt = '' } = shard ?? {};
  const spec = { ...own, sweep: { axes: [], ...own.sweep, only: shard?.only, maxParallel: undefined } };
  const spread = { lanes: [], excluded: [], shards: [], loose: formatRanges(taskIds(spec)) };
  return { kind: 'spread', isAdopted: true, id, submittedAt, project, cluster, spec, git, status: WAITING, spread };
}

/** A task was sent again only once it could not start where it was, so it belongs to the latest shard that lists it. */
export function withAdoptedShard(job: SpreadRecord, run: Submission): SpreadRecord {
  const { id, submittedAt, cluster, spec, snapshot, git, prepareDigests } = run;
  if (job.spread.shards.some((shard) => shard.id === id)) return job;
  const name = spec.queue ? `${cluster.name}/${spec.queue}` : cluster.name;
  const lanes = job.spread.lanes.some((lane) => lane.name === name)
    ? job.spread.lanes
    : [...job.spread.lanes, { name, cluster, spec: { ...spec, sweep: job.spec.sweep }, snapshot, git, prepareDigests }];
  const tasks = formatRanges(taskIds(spec));
  const lane = lanes.findIndex((each) => each.name === name);
  const joined = [...job.spread.shards, { id, submittedAt, acceptedAt: submittedAt, lane, tasks }];
  const shards: Shard[] = [];
  let later = '';
  for (const shard of joined.sort((a, b) => b.id.localeCompare(a.id, 'en', { numeric: true }))) {
    shards.unshift({ ...shard, released: intersection(shard.tasks, later) || undefined });
    later = union(later, shard.tasks);
  }
  const spread = { ...job.spread, lanes, shards, isSettled: undefined, loose: difference(job.spread.loose, tasks) };
  // Its end was only that of the shards known then.
  return { ...job, status: WAITING, endSeenAt: undefined, spread };
}
