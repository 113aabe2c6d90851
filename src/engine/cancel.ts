import { isRun, type JobRecord, type RaceRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { countOf } from '../text/format.ts';
import { type Context, type Options, withContext } from './context.ts';
import { type Job, toJob } from './job.ts';
import { cancelRace } from './race/cancel.ts';
import { winnerOr } from './race/entrants.ts';
import { fetchResults, type Pulled } from './results/fetch.ts';
import { cancelSpread } from './spread/verbs.ts';
import { stop } from './stop.ts';

/** Stops jobs, and waits a bounded time to see them end. A job that is already over stays as it is. */
export function cancel(ids: string[], options: Options = {}): Promise<Job[]> {
  return withContext(options, async (context) => {
    const { ledger } = context;
    // All are looked up first, so that a slip in one id cancels none.
    const named = ids.map((id) => winnerOr(ledger, context.find(id)));
    const found = [...new Map(named.map((record) => [record.id, record])).values()];
    const stopRace = async (race: RaceRecord): Promise<void> => {
      // It may have found its winner just now.
      const outcome = await cancelRace(context, race);
      if (outcome.entrant) await stop(context, [outcome]);
    };
    const others = found.filter(({ kind }) => kind !== 'race' && kind !== 'spread');
    const spreads = found.filter((record) => record.kind === 'spread');
    const races = found.filter((record) => record.kind === 'race');
    const outcomes = await Promise.allSettled([
      stop(context, others),
      ...races.map(stopRace),
      ...spreads.map((sweep) => cancelSpread(context, sweep)),
    ]);
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    const now = (): JobRecord[] => ledger.rereadAll(found).map((record) => winnerOr(ledger, record));
    for (const [index, record] of now().entries())
      if (!isFinal((found[index] as JobRecord).status.state)) await rescueOutputs(context, record);
    return now().map((record) => toJob(ledger, record));
  });
}

/** Where a cluster keeps no files they would soon be lost, and a pod that holds them holds its GPUs too. */
async function rescueOutputs(context: Context, record: JobRecord): Promise<void> {
  if (!isRun(record) || !isFinal(record.status.state) || !record.status.startedAt) return;
  if ((await context.backend(record.cluster)).supports.keepsFiles) return;
  const onPulled = ({ files, outputDir }: Pulled): void => {
    if (files.length) context.note(`Pulled ${countOf(files.length, 'file')} to ${outputDir}.`);
  };
  await fetchResults(context, record, { onPulled });
}
