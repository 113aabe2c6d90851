import type { JobRecord } from '../../model/record.ts';
import { taskClusters } from '../../model/shards.ts';
import { exitCodeOf, type FailureReason, type JobState } from '../../model/status.ts';
import { pointOf } from '../../model/sweep.ts';
import { isSweep, taskStatuses } from '../../model/tasks.ts';
import { type Values, valuesFromLeaves } from '../../text/as-written.ts';

/** One point of a sweep. */
export interface Task {
  /** From 0; or in an array, the task's own id. */
  index: number;
  /** The swept parameters, by dotted key. The others are in the sweep's own `params`. */
  params: Values;
  state: JobState;
  reason: FailureReason | null;
  exitCode: number | null;
  attempt: number;
  /** Only in a sweep on several clusters: the one that has the task, or `null` while none has. */
  cluster?: string | null;
  /** Its `metrics.json`, by dotted key, or `null` if there is none to read. Only `status` looks. */
  metrics?: Values | null;
}

export function tasksOf(record: JobRecord): Task[] {
  const { sweep } = record.spec;
  if (!sweep || !isSweep(record)) return [];
  const clusterOf = taskClusters(record);
  return Array.from(taskStatuses(record), ([index, status]) => ({
    index,
    params: valuesFromLeaves(pointOf(sweep, index)),
    state: status.state,
    reason: status.reason ?? null,
    exitCode: exitCodeOf(status),
    attempt: status.attempt,
    ...(clusterOf && { cluster: clusterOf(index) }),
  }));
}
