import type { Submission } from './record.ts';

export type Workload =
  | { kind: 'sleeper'; type: 'training' | 'interactive' | 'distributed'; seconds: number }
  | { kind: 'job'; name: string }
  | { kind: 'manifest'; file: string; object: Record<string, unknown> };

/** What a backend must know of a load test. */
export interface LoadPlan {
  /** Workload N is named `ID-N`. */
  id: string;
  count: number;
  /** For one submission. */
  timeoutSeconds: number;
  workload: Workload;
  /** The cluster and the settings that all workloads share. */
  job: Submission;
}

export function workloadName({ id }: Pick<LoadPlan, 'id'>, index: number): string {
  return `${id}-${index}`;
}

/** The workload that a name, such as a pod's, belongs to. */
export function workloadIn({ id, count }: Pick<LoadPlan, 'id' | 'count'>, name: string): number | undefined {
  const at = name.indexOf(`${id}-`);
  const index = at < 0 ? undefined : /^\d+(?=-|$)/.exec(name.slice(at + id.length + 1))?.[0];
  return Number(index) < count ? Number(index) : undefined;
}
