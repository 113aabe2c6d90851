import type { RunaiDialect, WorkloadKind } from './kubernetes-cluster.ts';
import { nodeCount } from './ranks.ts';
import type { JobSpec } from './spec.ts';

/** Which of Run:ai's kinds of workload a job is. */
export function kindOf(spec: JobSpec): WorkloadKind {
  return nodeCount(spec) > 1 ? 'distributed' : spec.interactive ? 'interactive' : 'training';
}

/** The flag with which this runai can hand a Secret to such a workload. */
export function secretFlagOf(dialect: RunaiDialect, spec: JobSpec): string | undefined {
  if (dialect.generation === 1) return 'environment';
  return ['env-secret', 'secret-volume'].find((flag) => dialect.flags[kindOf(spec)].includes(flag));
}
