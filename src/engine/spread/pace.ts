import { sum } from '../../model/capacity.ts';
import type { Sample } from './action.ts';
import type { LaneLoad } from './load.ts';

/** What taking tasks back and sending them costs, besides noticing the need and seeing the result. */
const MOVE_MS = 3000;
const LONGEST_MOVE_MS = 300_000;
/** A lane's own tasks tell how long one takes there once this many have ended. */
const ENOUGH_TIMED = 3;

/** A lane's load, with how fast it has been of late. Times are in milliseconds. */
export interface Pace extends LaneLoad {
  /** From one query of this lane until a move that it calls for shows in another. */
  leadMs: number;
  /** How long a task takes. While none has ended, a lower bound. */
  taskMs: number;
  /** How many tasks it has been running at once. It is 0 for a lane that is full or idle. */
  width: number;
  /** The most that were seen running within two leads. It is `undefined` until the lane has been watched for that long. */
  peak: number | undefined;
}

function leadMsOf({ lane, shards }: LaneLoad): number {
  // A shard that is brought an earlier job's files can take long to send.
  const sendsMs = shards.flatMap(({ shard: { submittedAt, acceptedAt } }) =>
    acceptedAt ? Date.parse(acceptedAt) - Date.parse(submittedAt) : [],
  );
  const sendMs = sendsMs.length ? Math.min(LONGEST_MOVE_MS, ...sendsMs) : 0;
  return 2 * lane.cluster.pollSeconds * 1000 + Math.max(MOVE_MS, sendMs);
}

/** Adds the present to each lane's `samples`, and drops those that are too old to matter. `ageMs` is the sweep's. */
export function pacesOf(loads: LaneLoad[], samples: Sample[][], now: number, ageMs: number): Pace[] {
  const meanMs = (some: LaneLoad[]): number =>
    (1000 * sum(some.map(({ timed }) => timed.seconds))) / sum(some.map(({ timed }) => timed.count));
  const hasTimes = loads.some(({ timed }) => timed.count);
  return loads.map((load) => {
    const { running, ended, timed, index } = load;
    const leadMs = leadMsOf(load);
    const taskMs = Math.max(1000, hasTimes ? meanMs(timed.count >= ENOUGH_TIMED ? [load] : loads) : ageMs);
    const own = samples[index] ?? [];
    if (own.at(-1)?.running !== running || own.at(-1)?.ended !== ended) own.push({ at: now, running, ended });
    const since = (milliseconds: number): Sample[] =>
      own.slice(
        Math.max(
          0,
          own.findLastIndex(({ at }) => at <= now - milliseconds),
        ),
      );
    const recent = since(2 * leadMs);
    samples[index] = recent;
    const first = recent[0] as Sample;
    const mostIn = (some: Sample[]): number => Math.max(...some.map((sample) => sample.running));
    const peak = mostIn(recent);
    // Tasks that are shorter than a query's interval are seldom seen running, so they count by their ends.
    const byEnds = ((ended - first.ended) * Math.min(taskMs, leadMs)) / (2 * leadMs);
    // With tasks waiting, those that run are all that the cluster has room for. One query may fall between two of them.
    const width = Math.max(load.waiting ? mostIn(since(leadMs / 2)) : peak, byEnds);
    return { ...load, leadMs, taskMs, width, peak: now - first.at >= 2 * leadMs ? peak : undefined };
  });
}
