import { jobsOf, type LedgerRecord } from '../model/pipeline.ts';
import { isRun, type JobRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { countOf } from '../text/format.ts';
import { type Context, type Options, withContext } from './context.ts';
import type { Job } from './job.ts';
import { describe } from './pipeline/describe.ts';
import { winnerOr } from './race/entrants.ts';
import { fetchResults, type Pulled } from './results/fetch.ts';
import { stopJobs } from './stop-jobs.ts';

/** Stops jobs, and waits a bounded time to see them end. A job that is already over stays as it is. */
export function cancel(ids: string[], options: Options = {}): Promise<Job[]> {
  return withContext(options, async (context) => {
    const { ledger } = context;
    // All are looked up first, so that a slip in one id cancels none.
    const named = ids
      .map((id) => context.findWhole(id))
      .map((each) => (each.kind === 'pipeline' ? each : winnerOr(ledger, each)));
    // A step must hear of the cancel before those that it needs end, or it would fail for that.
    const found = unique(named.flatMap((each) => jobsOf(ledger, each).reverse()).map((job) => winnerOr(ledger, job)));
    await stopJobs(context, found);
    const now = (): JobRecord[] => ledger.rereadAll(found).map((record) => winnerOr(ledger, record));
    for (const [index, record] of now().entries())
      if (!isFinal((found[index] as JobRecord).status.state)) await rescueOutputs(context, record);
    const latest = new Map(now().map((record, index) => [found[index]?.id, record]));
    return unique(named).map((record) => describe(ledger, latest.get(record.id) ?? record));
  });
}

function unique<T extends LedgerRecord>(records: T[]): T[] {
  return [...new Map(records.map((record) => [record.id, record])).values()];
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
