import type { WorkloadKind } from './cluster.ts';
import { nodeCount } from './ranks.ts';
import type { JobSpec } from './spec.ts';

/** Which of Run:ai's kinds of workload a job is. */
export function kindOf(spec: JobSpec): WorkloadKind {
  return nodeCount(spec) > 1 ? 'distributed' : spec.interactive ? 'interactive' : 'training';
}
