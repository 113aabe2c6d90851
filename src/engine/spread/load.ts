import { sum } from '../../model/capacity.ts';
import type { SpreadRecord } from '../../model/record.ts';
import { isUndelivered, ownedBy, type ShardState } from '../../model/shards.ts';
import type { Shard, SpreadLane } from '../../model/spread.ts';
import { isFinal } from '../../model/status.ts';
import { parseSpans } from '../../model/task-times.ts';
import { taskStatuses } from '../../model/tasks.ts';
import { parseRanges } from '../../text/ranges.ts';
import { limitOfLane, UNLIMITED } from './limits.ts';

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

export interface LaneLoad extends Pick<ShardLoad, 'running' | 'ended' | 'open' | 'held'> {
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
  /** How many tasks have both of their times, and the seconds that they took in all. */
  timed: { count: number; seconds: number };
}

/** How busy each lane is, by the ledger. */
export function loadsOf({ spread }: SpreadRecord, states: ShardState[]): LaneLoad[] {
  const cancelled = new Set(parseRanges(spread.cancelledTasks));
  return spread.lanes.map((lane, index) => {
    const own = states.filter(({ shard }) => shard.lane === index && ownedBy(shard));
    const shards = own.map((state) => loadOf(state, cancelled));
    const total = (field: 'running' | 'ended' | 'open' | 'held'): number => sum(shards.map((load) => load[field]));
    const seconds = own.flatMap(({ run }) =>
      parseSpans(run?.status.taskTimes).flatMap((span) => (span?.start && span.end ? span.end - span.start : [])),
    );
    return {
      ...{ index, lane, shards, running: total('running'), ended: total('ended'), open: total('open') },
      held: total('held'),
      waiting: sum(shards.map(({ waiting }) => waiting.length)),
      room: limitOfLane(lane) - total('held'),
      isStale: own.some(({ run }) => run?.staleBecause),
      isInSight: own.every(({ shard, run }) => shard.acceptedAt && !run?.staleBecause),
      timed: { count: seconds.length, seconds: sum(seconds) },
    };
  });
}

function loadOf(state: ShardState, cancelled: Set<number>): ShardLoad {
  const { shard, run } = state;
  const statuses = run && !isUndelivered(state) ? taskStatuses(run) : undefined;
  const load = { shard, running: 0, ended: 0, open: 0, waiting: [] as number[] };
  for (const task of parseRanges(ownedBy(shard))) {
    const status = statuses ? statuses.get(task) : ({ state: 'submitting' } as const);
    if (!status) continue;
    if (isFinal(status.state)) {
      if ('startedAt' in status && status.startedAt) load.ended++;
      continue;
    }
    load.open++;
    if (status.state === 'running' || status.state === 'starting') load.running++;
    else if (status.state === 'queued' && !status.startedAt && status.attempt === 1 && !cancelled.has(task))
      load.waiting.push(task);
  }
  return { ...load, held: Math.min(load.open, shard.slots ?? UNLIMITED) };
}
