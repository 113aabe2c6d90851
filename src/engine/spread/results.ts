import { sum } from '../../model/capacity.ts';
import type { SpreadRecord } from '../../model/record.ts';
import type { Context } from '../context.ts';
import type { Collected } from '../results/collect.ts';
import { runOnPull } from '../results/on-pull.ts';
import { conclude } from './conclude.ts';
import { mergedSweep } from './describe.ts';

export const NOTHING: Collected = { files: [], bytes: 0, alreadyHome: 0, left: [] };

export function together(parts: Collected[]): Collected {
  return {
    files: parts.flatMap(({ files }) => files),
    bytes: sum(parts.map(({ bytes }) => bytes)),
    alreadyHome: sum(parts.map(({ alreadyHome }) => alreadyHome)),
    left: parts.flatMap(({ left }) => left),
  };
}

/** Gives a function that runs each piece of work after those before it have ended. */
export function oneAtATime(): (work: () => Promise<void>) => Promise<void> {
  let last = Promise.resolve();
  return (work) => {
    const own = last.then(work);
    last = own.catch(() => {});
    return own;
  };
}

/** `on_pull` is the whole's, and runs once all shards' outputs are here. */
export async function afterPull(context: Context, sweep: SpreadRecord, isAsked: boolean): Promise<void> {
  await runOnPull(context, mergedSweep(context.ledger, await conclude(context, sweep)), { isAsked });
}
