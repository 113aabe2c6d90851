import type { JobRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import type { Context } from '../context.ts';
import { type Job, toJob } from '../job.ts';
import { refresh } from '../refresh.ts';
import type { Find } from './search.ts';

export async function recordFinds(context: Context, finds: Find[], isDryRun: boolean): Promise<Job[]> {
  const { ledger } = context;
  const records = finds.map(
    ({ run }): JobRecord => ({
      ...run,
      status: run.placement && !isDryRun && isFinal(run.status.state) ? { state: 'queued', attempt: 1 } : run.status,
    }),
  );
  if (!isDryRun) for (const record of records) ledger.add(record);
  if (!isDryRun) await refresh(context, records);
  return records.map((record) => toJob(ledger, ledger.reread(record)));
}
