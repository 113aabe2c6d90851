import { type Backend, PAST_THE_LOG } from '../backends/backend.ts';
import { isKind } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import { isRun } from '../model/record.ts';
import { type Context, clusterKey } from './context.ts';

/**
 * A job's record keeps the settings that it was submitted with, and those can stop working, as when an ssh alias is
 * renamed. This gives the cluster's present settings to each job whose folder they really lead to.
 */
export async function repointJobs(context: Context, backend: Backend, cluster: Cluster): Promise<void> {
  // Such a backend pins more into a record than its settings say.
  if (backend.connection.survey) return;
  const records = context.ledger.all().filter(isRun);
  for (const record of records) {
    const { name, type } = record.cluster;
    const isOutdated =
      name === cluster.name && type === cluster.type && clusterKey(record.cluster) !== clusterKey(cluster);
    if (!isOutdated || record.removed || !record.placement?.root) continue;
    try {
      // Reading past the log's end costs nothing, and fails if the folder is not there.
      const asIfStarted = { ...record, status: { ...record.status, startedAt: record.submittedAt } };
      for await (const _ of backend.files.readLog(asIfStarted, PAST_THE_LOG, context.signal)) break;
    } catch (error) {
      if (isKind(error, 'cluster')) continue;
      throw error;
    }
    await context.ledger.apply(record, { type: 'repointed', cluster });
  }
}
