import type { LoadPlan } from '../../model/load-plan.ts';
import type { WorkloadKind } from '../../model/runai-cluster.ts';

/** The workloads whose times are to be read. Another tool may have sent them. */
export interface Wanted {
  namespace: string;
  names: string[];
  type?: WorkloadKind;
  events?: boolean;
  /** If sortie sent them. */
  plan?: LoadPlan;
  signal?: AbortSignal;
}
