import { isKind } from '../../errors.ts';
import type { Run } from '../../model/run.ts';
import { taskRuns } from '../../model/tasks.ts';
import { askRoot } from '../folder/root.ts';
import { claimTasks } from '../folder/take-back.ts';
import { dequeueScript } from './cancel.ts';
import type { Batch } from './dialect.ts';

export async function takeBack(batch: Batch, sweep: Run, tasks: number[], signal?: AbortSignal): Promise<number[]> {
  const taken = await claimTasks(batch.root, sweep, tasks, signal);
  await dequeue(batch, sweep, taken, signal);
  return taken;
}

/** These tasks have lost their claims, so one that the scheduler keeps runs nothing. A later query cancels it. */
export async function dequeue(batch: Batch, sweep: Run, tasks: number[], signal?: AbortSignal): Promise<void> {
  const runOf = taskRuns(sweep);
  const nativeIds = tasks.flatMap((task) => runOf(task).placement?.nativeId.match(/^\d+_\d+$/) ?? []);
  if (!nativeIds.length) return;
  await askRoot(batch.root, dequeueScript(batch, new Map([[sweep, nativeIds]])), signal).catch((error) => {
    if (!isKind(error, 'cluster', 'unreachable')) throw error;
  });
}
