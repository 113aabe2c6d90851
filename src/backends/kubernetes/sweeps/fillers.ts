import type { JobSpec } from '../../../model/spec.ts';
import { taskCount } from '../../../model/sweep.ts';
import type { Metadata } from '../objects.ts';
import type { KubeCluster } from '../traits.ts';
import { isTiedToOneNode } from '../workspace/layout.ts';
import { idAt } from './array-ids.ts';

/**
 * Kueue's `waitForPodsReady` evicts a Job until its ready and succeeded pods are as many as its parallelism.
 * A task that has failed or was cancelled is neither, so a queued sweep has fillers: indexes whose pods exit 0 at once.
 * With one filler less than the parallelism, a sweep counts as ready while any task runs.
 */

/** `FIRST-LAST`, on a Job that has fillers and on its pods: the indexes that are tasks. */
const TASK_INDEXES = 'sortie/task-indexes';

/** On a Job that has fillers: the fewest pods with which Kueue may admit it. */
export const MIN_PARALLELISM = 'kueue.x-k8s.io/job-min-parallelism';

export interface Fillers {
  count: number;
  annotations: Record<string, string>;
  /** For `pod.sh`. */
  variables: Record<string, string>;
}

export function fillersOf(cluster: KubeCluster, spec: JobSpec, parallelism: number): Fillers | undefined {
  const needed = parallelism - 1;
  if (needed < 1) return undefined;
  // Last, they delay no task. But one node may never have room for all tasks at once, and so for a filler behind them.
  // A task may overtake the fillers that wait beside it, so the first is made only once enough have succeeded.
  const first = isTiedToOneNode(cluster, spec) ? 2 * needed : 0;
  const count = first || needed;
  return {
    count,
    annotations: { [TASK_INDEXES]: `${first}-${first + taskCount(spec) - 1}` },
    variables: first ? { SORTIE_FIRST_INDEX: String(first) } : {},
  };
}

/** The task that an index of this Job, or of this pod's Job, stands for. A filler's is -1. */
export function taskAt(metadata: Metadata, index: number): number {
  const [first = 0, last = index] = metadata.annotations?.[TASK_INDEXES]?.split('-').map(Number) ?? [];
  return index < first || index > last ? -1 : idAt(metadata, index - first);
}
