import type { JobRecord, RaceRecord } from '../model/record.ts';
import type { Context } from './context.ts';
import { cancelRace } from './race/cancel.ts';
import { movingOrWinner } from './race/entrants.ts';
import { cancelSpread } from './spread/verbs.ts';
import { stop } from './stop.ts';

/** Stops jobs of any kind side by side, and waits a bounded time to see them end. */
export async function stopJobs(context: Context, records: JobRecord[]): Promise<void> {
  const found = records.map((record) => movingOrWinner(context.ledger, record));
  const stopRace = async (race: RaceRecord): Promise<void> => {
    // It may have found its winner just now.
    const outcome = await cancelRace(context, race);
    if (outcome.entrant) await stop(context, [outcome]);
  };
  const outcomes = await Promise.allSettled([
    stop(
      context,
      found.filter(({ kind }) => kind !== 'race' && kind !== 'spread'),
    ),
    ...found.filter((record) => record.kind === 'race').map(stopRace),
    ...found.filter((record) => record.kind === 'spread').map((sweep) => cancelSpread(context, sweep)),
  ]);
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
}
