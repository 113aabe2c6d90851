import type { RunaiCluster } from '../../model/runai-cluster.ts';
import type { JobSpec } from '../../model/spec.ts';
import type { Traits } from '../kubernetes/traits.ts';
import { kindOf, secretFlagOf } from './workload.ts';

export function traitsOf({ runai: { route, dialect, usesApi } }: RunaiCluster): Traits {
  const command: Traits['command'] = {
    carrier: 'SORTIE_PART_0 holds the runner, a small snapshot (which may add more parts)',
    // Files travel as variables: from one Secret, or else in the workload itself.
    smallSnapshotBytes: (spec) => (usesApi && (!dialect || secretFlagOf(dialect, spec)) ? 512 : 48) * 1024,
    hiddenCauses,
  };
  return { hasOwnScheduler: true, assignsGpus: true, reusesPodNames: true, ...(route === 'cli' && { command }) };
}

/**
 * runai cannot be told which failures are final, and v1 takes no limit on the retries of an interactive job.
 * A sweep's workload counts the pods that exit 0.
 */
export function hiddenCauses(spec: JobSpec): string {
  if (spec.sweep) return 'timeout setup cancel exit oom';
  if (kindOf(spec) === 'interactive') return 'timeout setup gate cancel exit oom';
  return spec.retries ? 'timeout setup gate cancel' : '';
}
