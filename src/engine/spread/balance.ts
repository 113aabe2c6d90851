import type { SpreadRecord } from '../../model/record.ts';
import { readSpread } from '../../model/shards.ts';
import type { SpreadLane } from '../../model/spread.ts';
import { formatRanges, parseRanges } from '../../text/ranges.ts';
import type { Context } from '../context.ts';
import type { SpreadMemory } from './action.ts';
import { unplaced } from './conclude.ts';
import { isOutForGood } from './lanes.ts';
import { limitOfWhole } from './limits.ts';
import { type LaneLoad, loadsOf } from './load.ts';
import { pacesOf } from './pace.ts';
import { chooseMove, type Move, type Situation } from './policy.ts';
import { freeSlots, shareOut } from './share-out.ts';

export function isOpen({ refusal, needs }: SpreadLane): boolean {
  return !refusal && !needs;
}

/** The lanes that can be given loose tasks now. One that fails its tasks gets them only if this keeper can use no other. */
export function takersOf({ spread: { shards } }: SpreadRecord, loads: LaneLoad[]): LaneLoad[] {
  const hasAccepted = (index: number): boolean => shards.some(({ lane, acceptedAt }) => lane === index && acceptedAt);
  const sound = loads.filter(
    ({ isFailing, lane, index }) => !isFailing && !lane.needs && !isOutForGood(lane, hasAccepted(index)),
  );
  return (sound.length ? sound : loads).filter(({ lane, room, isStale }) => isOpen(lane) && !isStale && room > 0);
}

/** Gives the loose tasks to new shards: in the lane that they were taken back for, or else in all that can take them. */
export async function place({ ledger }: Context, known: SpreadRecord): Promise<void> {
  const { sweep, states } = readSpread(ledger, known);
  const { lanes, looseFor, shards } = sweep.spread;
  const loads = loadsOf(sweep, states);
  const takers = takersOf(sweep, loads);
  const meant = takers.filter(({ index }) => index === looseFor);
  const shares = shareOut(parseRanges(unplaced(sweep)), meant.length ? meant : takers, freeSlots(lanes, loads));
  if (shares.length) await ledger.apply(sweep, { type: 'shards-added', known: shards.length, shares });
}

/** Looks how the lanes are doing, and begins a move if one is worth it. */
export async function balance(context: Context, known: SpreadRecord, memory: SpreadMemory): Promise<void> {
  const { ledger, clock } = context;
  const { sweep, states } = readSpread(ledger, known);
  const { lanes, shards } = sweep.spread;
  const loads = loadsOf(sweep, states);
  const firstStart = states.flatMap(({ run, shard }) => (run?.status.startedAt && shard.acceptedAt) || []).sort()[0];
  const paces = pacesOf(loads, memory.samples, clock.elapsed(), firstStart ? clock.now() - Date.parse(firstStart) : 0);
  // A new keeper's records are as old as the last query, which may have been days ago.
  if (unplaced(sweep) || paces.every(({ leadMs }) => clock.elapsed() - memory.since < leadMs)) return;

  const staleLanes = new Set(loads.flatMap(({ isStale, index }) => (isStale ? index : [])));
  const isAwaiting = ({ index }: LaneLoad): boolean =>
    shards.some(({ recall, lane }) => recall?.to === index && !staleLanes.has(lane));
  const situation: Situation = {
    lanes: paces,
    takers: paces.filter((pace) => isOpen(pace.lane) && pace.isInSight && !pace.isFailing && !isAwaiting(pace)),
    limit: limitOfWhole(lanes),
    free: freeSlots(lanes, loads),
    now: clock.now(),
  };
  // The free slots are spoken for.
  if (Number.isFinite(situation.limit) && loads.some(isAwaiting)) return;
  const move = readyMove(situation, memory, clock.elapsed());
  if (!move) return;
  const { from, to, count, isStalled } = move;
  const recall = { tasks: formatRanges(from.waiting.slice(-count)), to: to.index };
  context.note(`Moving ${count} of the tasks of ${from.shard.id} to ${to.lane.name}.`);
  await ledger.apply(sweep, { type: 'recall-begun', known: shards.length, id: from.shard.id, recall, isStalled });
}

/** No query shows whether an idle lane is still in reach, so it is tried first. */
function readyMove(situation: Situation, memory: SpreadMemory, now: number): Move | undefined {
  const move = chooseMove(situation);
  if (!move) return undefined;
  const { open, index, leadMs } = move.to;
  if (open || now - (memory.triedAt.get(index) ?? Number.NEGATIVE_INFINITY) < leadMs) return move;
  memory.toTry.add(index);
  return readyMove({ ...situation, takers: situation.takers.filter((lane) => lane !== move.to) }, memory, now);
}
