import { sum } from '../../model/capacity.ts';
import type { ShardLoad } from './load.ts';
import { MANY_FALSE_STARTS } from './outcomes.ts';
import type { Pace } from './pace.ts';

/** A task that takes this many leads makes the cost of a move negligible. */
const LONG_TASK_LEADS = 20;
/** What a full cluster gives up at once. With the rest it keeps its place in the queue, and shows when it has room. */
const FULL_GIVES = 3 / 4;
/** What a lane gets that has shown no room since it stalled. */
const TRIAL_GETS = 1 / 4;
/** A lane that runs fewer tasks than this part of its slots wastes them. */
const SLOTS_IN_USE = 0.7;
/** Each stall makes a lane wait this many times longer for its next trial. */
const PATIENCE_GROWTH = 4;

export interface Move {
  from: ShardLoad;
  to: Pace;
  /** How many of the shard's last waiting tasks. */
  count: number;
  /** Whether the lane that has them is not starting them. */
  isStalled: boolean;
}

export interface Situation {
  lanes: Pace[];
  /** Those of `lanes` that can be sent a shard now. */
  takers: Pace[];
  /** The limit for the whole, and how much of it no shard holds. Both may be infinite. */
  limit: number;
  free: number;
  /** In milliseconds since 1970. */
  now: number;
}

/** The next move that is worth its cost, if there is one. It is pure, and no promise depends on it. */
export function chooseMove(situation: Situation): Move | undefined {
  const takers = situation.takers.toSorted((a, b) => b.width - a.width);
  for (const rule of [rescue, feedHungry, useFreeSlots, freeWastedSlots])
    for (const to of takers) {
      const move = rule(situation, to);
      if (move && move.count > 0) return move;
    }
  return undefined;
}

/** A lane that fails its tasks before their command gives up all that wait, to one that is not full. */
function rescue(situation: Situation, to: Pace): Move | undefined {
  const isHopeless = ({ falseStarts, stuckSince, leadMs }: Pace): boolean =>
    falseStarts >= MANY_FALSE_STARTS || msSince(situation, stuckSince) > leadMs;
  const shards = donorsFor(situation, to)
    .filter(isHopeless)
    .flatMap((lane) => settledShards(situation, lane));
  const from = mostOf(shards, ({ waiting }) => waiting.length);
  const canTake = to.room > 0 && (to.width > 0 || !to.open);
  return from && canTake ? { from, to, count: from.waiting.length, isStalled: true } : undefined;
}

/** A lane that is about to run dry takes from the one that would end last, so that the two end together. */
function feedHungry(situation: Situation, to: Pace): Move | undefined {
  const { leadMs, taskMs, waiting } = to;
  const isShort = taskMs < LONG_TASK_LEADS * leadMs && situation.lanes.some(({ ended }) => ended);
  const isHungry = waiting === 0 || (isShort && waiting <= to.width * Math.max(1, leadMs / taskMs));
  const slots = slotsFor(situation, to);
  const [donor] = donorsFor(situation, to).sort((a, b) => backlogMs(b) - backlogMs(a) || b.waiting - a.waiting);
  const from = donor && mostOf(settledShards(situation, donor), (shard) => shard.waiting.length);
  if (!isHungry || !from || !isSizeable(situation, to, slots)) return undefined;
  const moving = (count: number, isStalled = false): Move => ({
    ...{ from, to, isStalled },
    count: Math.min(Math.floor(count), from.waiting.length),
  });
  if (!to.width) {
    if (!isRested(situation, to) || to.open) return undefined;
    const { stalledAt } = to.lane;
    const hasShownRoom = !stalledAt || 1000 * to.lastTrueEnd > Date.parse(stalledAt);
    if (hasShownRoom) return moving(donor.width ? donor.waiting / 2 : Math.ceil(donor.waiting / 2), !donor.width);
    const isWorthIt = backlogMs(donor) > LONG_TASK_LEADS * leadMs && donor.waiting > 1;
    return isWorthIt ? moving(Math.ceil(donor.waiting * TRIAL_GETS)) : undefined;
  }
  if (!donor.width) {
    const isLittle = isShort && donor.waiting <= 2 * to.width * Math.max(1, leadMs / taskMs);
    return moving(isLittle ? donor.waiting : Math.max(1, donor.waiting * FULL_GIVES), true);
  }
  const rate = Math.min(to.width, slots) / taskMs;
  const ahead = slots < to.width ? 0 : waiting;
  const even = (donor.waiting * rate - ahead * rateOf(donor)) / (rate + rateOf(donor));
  const idle = waiting ? 0 : Math.min(to.width - to.running, slots, donor.waiting);
  const count = Math.floor(Math.max(even, idle));
  return count / rateOf(donor) > leadMs ? moving(count) : undefined;
}

/** A shard's slots are fixed, so those that have come free need a new one, in a lane that uses all that it has. */
function useFreeSlots(situation: Situation, to: Pace): Move | undefined {
  const slots = slotsFor(situation, to);
  const isThrottled = to.waiting > 0 && to.running >= to.held;
  if (!isThrottled || !isSizeable(situation, to, slots)) return undefined;
  const shards = [to, ...donorsFor(situation, to)].flatMap((lane) => settledShards(situation, lane));
  const from = mostOf(shards, ({ waiting, running }) => waiting.length / Math.max(running, 0.5));
  if (!from) return undefined;
  const { waiting, running } = from;
  const gets = Math.min(slots, waiting.length);
  const count = Math.max(gets, Math.floor((waiting.length * gets) / (gets + running)));
  const savesMs = (count * to.taskMs) / Math.max(running, 1);
  return savesMs > to.leadMs ? { from, to, count, isStalled: false } : undefined;
}

/** A lane that leaves slots unused gives up its waiting tasks, and the slots with them, to one that the limit holds back. */
function freeWastedSlots(situation: Situation, to: Pace): Move | undefined {
  const isHeldBack = to.running >= to.held && to.room > situation.free && !isSizeable(situation, to, situation.free);
  if (!isHeldBack || !isRested(situation, to)) return undefined;
  const isWasteful = (lane: Pace): boolean =>
    lane.peak !== undefined &&
    Math.max(lane.peak, lane.width) < SLOTS_IN_USE * lane.held &&
    lane.shards.every(({ shard }) => msSince(situation, shard.acceptedAt) > 2 * lane.leadMs);
  const shards = donorsFor(situation, to)
    .filter(isWasteful)
    .flatMap((lane) => settledShards(situation, lane));
  const from = mostOf(shards, ({ held, running }) => held - running);
  return from && from.held > from.running ? { from, to, count: from.waiting.length, isStalled: true } : undefined;
}

function donorsFor({ lanes }: Situation, to: Pace): Pace[] {
  return lanes.filter((lane) => lane !== to && lane.isInSight && lane.waiting > 0);
}

/** Those with tasks to give, and that their cluster has had time to start. One that has just given none is left alone. */
function settledShards(situation: Situation, { shards, leadMs }: Pace): ShardLoad[] {
  return shards.filter(
    ({ shard, waiting }) =>
      waiting.length &&
      !shard.recall &&
      msSince(situation, shard.acceptedAt) > leadMs &&
      !(shard.keptAllAt && msSince(situation, shard.keptAllAt) < 3 * leadMs),
  );
}

function slotsFor({ free }: Situation, { room }: Pace): number {
  return Math.min(free, room);
}

/** Slots come free one by one, and a shard for each would be many. After a quiet while, fewer will do. */
function isSizeable(situation: Situation, to: Pace, slots: number): boolean {
  const { lanes, limit } = situation;
  const isQuiet = lanes.every(({ shards }) =>
    shards.every(({ shard }) => msSince(situation, shard.submittedAt) > 5 * to.leadMs),
  );
  const all = Math.min(limit, to.room + to.held, sum(lanes.map(({ open }) => open)));
  return slots >= Math.max(1, Math.min(to.width || all, all / (isQuiet ? 10 : 4)));
}

/** Whether it is long enough since the lane last stalled. This keeps tasks from going to and fro. */
function isRested(situation: Situation, { lane: { stalls = 0, stalledAt }, leadMs }: Pace): boolean {
  return !stalls || msSince(situation, stalledAt) > leadMs * PATIENCE_GROWTH ** stalls;
}

function rateOf({ width, taskMs }: Pace): number {
  return width / taskMs;
}

function backlogMs(lane: Pace): number {
  return Math.min(lane.waiting / rateOf(lane), Number.MAX_SAFE_INTEGER);
}

function msSince({ now }: Situation, time: string | undefined): number {
  return time ? now - Date.parse(time) : 0;
}

function mostOf<T>(items: T[], measure: (item: T) => number): T | undefined {
  return items.toSorted((a, b) => measure(b) - measure(a))[0];
}
