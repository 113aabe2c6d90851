import type { Backend } from '../backends/backend.ts';
import type { JobRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { sweepIdOf } from '../model/tasks.ts';
import type { Context } from './context.ts';
import { advance, neverRan, strayDeadline } from './transitions.ts';

export async function withdraw(context: Context, backend: Backend, record: JobRecord): Promise<JobRecord> {
  const placement = await backend.scheduler.withdraw(record);
  return context.ledger.update(record, (current) => ({
    ...(placement
      ? { ...advance(current, { state: 'starting', attempt: 1 }), placement: current.placement ?? placement }
      : neverRan(current, 'Its submission was cut off. It never ran.')),
    straysUntil: strayDeadline(),
  }));
}

export async function sendCancels(context: Context, backend: Backend, records: JobRecord[]): Promise<void> {
  const live = records.filter(({ status, placement }) => placement && !isFinal(status.state));
  if (live.length) await backend.scheduler.cancel(live);
  for (const record of live.filter(({ task }) => task === undefined))
    await context.ledger.update(record, () => ({ cancelSent: true }));
  const sweeps = new Map(
    records.flatMap((record) => (record.task === undefined ? [] : [[sweepIdOf(record.id), record] as const])),
  );
  for (const [id, task] of sweeps) {
    const sweep = context.ledger.related(task, { id, submittedAt: task.submittedAt });
    if (sweep)
      await context.ledger.update(sweep, ({ cancelledTasks }) => ({
        areTaskCancelsSent: cancelledTasks === task.cancelledTasks,
      }));
  }
}
