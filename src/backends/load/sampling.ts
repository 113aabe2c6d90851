import type { WorkloadKind } from '../../job/cluster.ts';
import type { LoadPlan } from '../../job/load-plan.ts';
import type { SampledTimes } from '../../job/stages.ts';

/** A backend whose objects record their own times. It needs no plan, as another tool may have sent the workloads. */
export interface Sampling {
  /** By name, for the workloads of which the cluster has anything. */
  sampleLoad?(wanted: Wanted): Promise<Map<string, SampledTimes>>;
}

export interface Wanted {
  namespace: string;
  names: string[];
  type?: WorkloadKind;
  events?: boolean;
  /** If sortie sent them. */
  plan?: LoadPlan;
  signal?: AbortSignal;
}
