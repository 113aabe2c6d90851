import { FolderMissing } from '../../backends/backend.ts';
import { hasWholeLog } from '../../backends/handoff/history.ts';
import { StagingFolder } from '../../backends/handoff/staging.ts';
import type { RunRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import type { Context } from '../context.ts';
import { disksOf } from '../handoff/find.ts';
import { transfer } from '../transfer/index.ts';

/** Stages the log of the latest of these false starts that has got the job's, in place of the holder's, which it extends. */
export async function stageFailedLog(context: Context, job: Submission, failed: RunRecord[]): Promise<void> {
  const { signal } = context;
  for (const run of failed.filter(({ status, removed }) => status.startedAt && !removed)) {
    const theirs = await disksOf(context, run.cluster);
    const [root] = await theirs.rootsOf(run, signal).catch((error) => {
      if (error instanceof FolderMissing) return [];
      throw error;
    });
    if (!root || !(await hasWholeLog(root, run, signal))) continue;
    const path = `${root.path}/jobs/${run.id}`;
    const disks = await disksOf(context, job.cluster);
    const folder = new StagingFolder(await disks.rootFor(job, context.watcher), job.id, signal);
    await transfer(context, { ...root, path }, folder.placeOf('history'), { paths: ['log'] });
    return disks.leave?.(job);
  }
}
