import type { WorkloadKind } from './cluster.ts';
import { rankCount } from './ranks.ts';
import type { JobSpec } from './spec.ts';

/** Which of Run:ai's kinds of workload a job is. */
export function kindOf(spec: JobSpec): WorkloadKind {
  return rankCount(spec) > 1 ? 'distributed' : spec.interactive ? 'interactive' : 'training';
}
