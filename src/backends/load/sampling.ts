import type { WorkloadKind } from '../../job/cluster.ts';
import type { LoadPlan } from '../../job/load-plan.ts';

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
