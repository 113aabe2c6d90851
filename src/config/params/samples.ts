/** Random search. A draw depends only on the seed, the key and the task's index, so nothing else can change it. */
import { createHash } from 'node:crypto';
import type { GivenAxis, GivenParams } from '../../model/params.ts';
import type { Sweep } from '../../model/sweep.ts';
import { countOf } from '../../text/format.ts';
import { type Axis, axisFromText } from './axis.ts';

type Axes = Sweep['axes'];

/** The axes of the sweep: the given ones, or under `samples` one with that many points. */
export function pointsOf({ axes, samples, seed = 0 }: GivenParams): Axes {
  if (!samples) return axes as Axes;
  const draws = axes.map((axis) => drawing(axis, seed));
  const rows = Array.from({ length: samples }, (_, task) => draws.flatMap((draw) => draw(task)));
  return [{ keys: axes.flatMap(({ keys }) => keys), rows }];
}

export function noteOnRepeats([drawn]: Axes): string[] {
  const rows = drawn?.rows ?? [];
  const repeats = rows.length - new Set(rows.map((row) => row.join('\0'))).size;
  if (!repeats) return [];
  return [`The samples have ${countOf(repeats, 'repeated point')}. For each point once, leave out --samples.`];
}

/** Gives an axis's values for task after task, in order. */
function drawing(given: GivenAxis, seed: number): (task: number) => string[] {
  const fractionFor = (task: number): number =>
    createHash('sha256')
      .update(JSON.stringify([seed, given.keys, task]))
      .digest()
      .readUIntBE(0, 6) /
    2 ** 48;
  if ('rows' in given) {
    const deal = dealer(given.rows.length);
    return (task) => given.rows[deal(task, fractionFor(task))] as string[];
  }
  const { count, draw } = axisOf(given) as Required<Axis>;
  if ('distribution' in draw) return (task) => [draw.distribution(fractionFor(task))];
  const deal = dealer(count);
  return (task) => [draw.at(deal(task, fractionFor(task)))];
}

export function axisOf(given: GivenAxis): Axis {
  if ('text' in given) return axisFromText(given.keys[0], given.text, given.forHydra);
  return { keys: given.keys, count: given.rows.length, rows: () => given.rows, describe: (row) => `Point ${row}` };
}

/** Deals indices as from a deck that is shuffled whenever it runs out. Only the moved cards are kept, as a range may be huge. */
function dealer(count: number): (turn: number, fraction: number) => number {
  const moved = new Map<number, number>();
  return (turn, fraction) => {
    const top = turn % count;
    if (top === 0) moved.clear();
    const place = top + Math.floor(fraction * (count - top));
    const card = moved.get(place) ?? place;
    moved.set(place, moved.get(top) ?? top);
    return card;
  };
}
