import { sum } from '../../model/capacity.ts';
import type { Lane } from '../../model/race.ts';
import type { Share } from '../../model/spread.ts';
import { formatRanges } from '../../text/ranges.ts';
import { limitOfLane, limitOfWhole, UNLIMITED } from './limits.ts';
import type { LaneLoad } from './load.ts';

type Taker = Pick<LaneLoad, 'index' | 'open' | 'held' | 'room'>;

/** The slots that no shard can use. */
export function freeSlots(lanes: Lane[], loads: Taker[]): number {
  return limitOfWhole(lanes) - sum(loads.map(({ held }) => held));
}

/** Divides tasks among lanes so that these are evenly loaded, with no more than `free` slots in all. With no slot, nothing. */
export function shareOut(tasks: number[], takers: Taker[], free: number): Share[] {
  const open = takers.filter(({ room }) => room > 0);
  const slots =
    free === UNLIMITED
      ? open.map(({ room }) => room)
      : levelled(
          Math.min(free, tasks.length),
          open.map(({ held, room }) => ({ has: held, most: room })),
        );
  // Under a limit for the whole, a lane is as fast as its slots.
  const counts =
    free === UNLIMITED
      ? levelled(
          tasks.length,
          open.map((taker) => ({ has: taker.open, most: UNLIMITED })),
        )
      : inProportion(tasks.length, slots);
  let next = 0;
  return open.flatMap(({ index }, at) => {
    const own = tasks.slice(next, next + (counts[at] as number));
    next += own.length;
    return own.length
      ? { lane: index, tasks: formatRanges(own), slots: slots[at] === UNLIMITED ? undefined : slots[at] }
      : [];
  });
}

/** What each lane gets when all are free and in reach. */
export function firstShares(lanes: Lane[], tasks: readonly number[]): Share[] {
  const takers = lanes.map((lane, index) => ({ index, open: 0, held: 0, room: limitOfLane(lane) }));
  return shareOut([...tasks], takers, limitOfWhole(lanes));
}

/** Gives each unit to whichever has the fewest. */
function levelled(count: number, vessels: { has: number; most: number }[]): number[] {
  const filled = vessels.map((vessel) => ({ ...vessel, gets: 0 }));
  for (let left = count; left > 0; left--) {
    let lowest: (typeof filled)[number] | undefined;
    for (const each of filled)
      if (each.gets < each.most && (!lowest || each.has + each.gets < lowest.has + lowest.gets)) lowest = each;
    if (!lowest) break;
    lowest.gets++;
  }
  return filled.map(({ gets }) => gets);
}

function inProportion(count: number, weights: number[]): number[] {
  const upTo = (end: number): number => Math.ceil((count * sum(weights.slice(0, end))) / (sum(weights) || 1));
  return weights.map((_, at) => upTo(at + 1) - upTo(at));
}
