import type { ListedPod } from '../backends/backend.ts';
import { usageError } from '../errors.ts';
import { publicId } from '../model/race.ts';
import { isRun, type JobRecord, type RunRecord } from '../model/record.ts';
import { shardsOf } from '../model/shards.ts';
import { sweepIdOf } from '../model/tasks.ts';
import { groupByCluster, type Options, withContext } from './context.ts';
import { winnerOr } from './race/entrants.ts';

/** `job` is the id of the pod's job. */
export type JobPod = ListedPod;

/** The pods that these jobs have now, job by job and oldest first. A job that waits, or that runs in no pod, has none. */
export function pods(ids: string[], options: Options = {}): Promise<JobPod[]> {
  return withContext(options, async (context) => {
    const records = ids.map((id) => winnerOr(context.ledger, context.find(id)));
    const task = records.find(({ task }) => task !== undefined);
    if (task) throw usageError('Pods are listed for a whole sweep.', `Name ${sweepIdOf(publicId(task))}.`);
    const runsIn = (record: JobRecord): RunRecord[] =>
      record.kind === 'spread' ? shardsOf(context.ledger, record) : [record].filter(isRun);
    const groups = groupByCluster(records.flatMap(runsIn).filter(({ placement, removed }) => placement && !removed));
    const lists = await Promise.all(
      groups.map(async (group) => {
        const backend = await context.backend(group.cluster);
        return backend.namespace?.listPods?.(group.records, context.signal) ?? [];
      }),
    );
    const found = lists.flat();
    return records
      .flatMap(runsIn)
      .flatMap((run) => found.filter(({ job }) => job === run.id).map((pod) => ({ ...pod, job: publicId(run) })));
  });
}
