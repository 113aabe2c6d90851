import { sum } from '../../model/capacity.ts';
import type { SpreadRecord } from '../../model/record.ts';
import { isUndelivered, ownedBy, type ShardState, sentIn } from '../../model/shards.ts';
import type { Shard, SpreadLane } from '../../model/spread.ts';
import { isFinal, type TaskGroup } from '../../model/status.ts';
import { difference, intersection, sizeOf, union } from '../../text/range-sets.ts';
import { parseRanges } from '../../text/ranges.ts';
import { limitOfLane, UNLIMITED } from './limits.ts';
import { type Outcomes, outcomesOf, stuckSinceOf } from './outcomes.ts';

export interface ShardLoad {
  shard: Shard;
  running: number;
  ended: number;
  /** Those that are not over. */
  open: number;
  /** Those that have never started, and so can move. */
  waiting: number[];
  /** The most that can run at once from now on. It only ever falls, so a record that is out of date errs on the safe side. */
  held: number;
}

export interface LaneLoad extends Outcomes, Pick<ShardLoad, 'running' | 'ended' | 'open' | 'held'> {
  index: number;
  lane: SpreadLane;
  shards: ShardLoad[];
  waiting: number;
  /** How many more slots its own limit leaves it. */
  room: number;
  /** Whether the last query of its cluster failed. */
  isStale: boolean;
  /** Whether its cluster answers, and has all that it was given. */
  isInSight: boolean;
}

/** How busy each lane is, by the ledger. */
export function loadsOf({ spread }: SpreadRecord, states: ShardState[]): LaneLoad[] {
  return spread.lanes.map((lane, index) => {
    const own = states.filter(({ shard }) => shard.lane === index && ownedBy(shard));
    const shards = own.map((state) => loadOf(state, spread.cancelledTasks));
    // A machine shares out its GPUs among shards, but not its cores.
    const cores = states.flatMap(({ shard, run }) => (shard.lane === index && run?.placement?.slots) || []);
    const total = (field: 'running' | 'ended' | 'open' | 'held'): number => sum(shards.map((load) => load[field]));
    return {
      ...{ index, lane, shards, running: total('running'), ended: total('ended'), open: total('open') },
      held: total('held'),
      waiting: sum(shards.map(({ waiting }) => waiting.length)),
      room: Math.min(limitOfLane(lane), ...cores) - total('held'),
      isStale: own.some(({ run }) => run?.staleBecause),
      isInSight: own.every(({ shard, run }) => shard.acceptedAt && !run?.staleBecause),
      ...outcomesOf(own.flatMap(({ run }) => (run?.placement ? run : []))),
    };
  });
}

function loadOf(state: ShardState, cancelled: string | undefined): ShardLoad {
  const { shard, run } = state;
  const isSent = run && !isUndelivered(state);
  const owned = isSent ? sentIn(shard, run) : ownedBy(shard);
  const where = (fits: (group: TaskGroup) => unknown): string =>
    intersection(owned, isSent ? run.status.tasks?.flatMap((group) => (fits(group) ? group.indices : [])).join() : '');
  const open =
    isSent && isFinal(run.status.state)
      ? ''
      : difference(
          owned,
          where(({ state }) => isFinal(state)),
        );
  // While one pod cannot start, the tasks that have no pod yet also show as starting.
  const isStuck = isSent && stuckSinceOf(run);
  const isWaiting = ({ state }: TaskGroup): unknown => state === 'queued' || (isStuck && state === 'starting');
  const begun = where((group) => !isWaiting(group) || group.attempt > 1 || group.hasStarted);
  return {
    shard,
    running: sizeOf(where(({ state }) => state === 'running' || (state === 'starting' && !isStuck))),
    ended: sizeOf(where(({ state, hasStarted }) => isFinal(state) && hasStarted)),
    open: sizeOf(open),
    waiting: run?.placement ? parseRanges(difference(open, union(begun, cancelled))) : [],
    held: Math.min(sizeOf(open), shard.slots ?? run?.placement?.slots ?? UNLIMITED),
  };
}
