import type { Submission } from './run.ts';
import type { WorkloadKind } from './runai-cluster.ts';

/** A Kubernetes object. `file` is for messages. With `nameMark`, that text stands for the name, and nothing else is filled in. */
export interface Manifest {
  file: string;
  object: Record<string, unknown>;
  nameMark?: string;
}

export type Workload =
  | { kind: 'sleeper'; type: WorkloadKind; seconds: number }
  | { kind: 'job'; name: string }
  | ({ kind: 'manifest' } & Manifest);

/** The sleep of `--sleep infinity`: 68 years, which is the most that every `sleep` takes. */
export const ENDLESS_SECONDS = 2 ** 31 - 1;

/** Enough for the largest run. */
const INDEX_DIGITS = 5;
const HEX_INDEX = new RegExp(`^[0-9a-f]{${INDEX_DIGITS}}(?=-|$)`);

/** What a backend must know of a load test. */
export interface LoadPlan {
  /** Workload N is named `ID-N`, unless there is a `stem`. */
  id: string;
  /** The start of every name, which N follows in hex digits. */
  stem?: string;
  count: number;
  /** For one submission. */
  timeoutSeconds: number;
  workload: Workload;
  /** The cluster and the settings that all workloads share. */
  job: Submission;
}

export function isEndless(workload: Workload): boolean {
  return workload.kind === 'sleeper' && workload.seconds === ENDLESS_SECONDS;
}

export function workloadName({ id, stem }: Pick<LoadPlan, 'id' | 'stem'>, index: number): string {
  return stem ? stem + index.toString(16).padStart(INDEX_DIGITS, '0') : `${id}-${index}`;
}

/** The workload that a name, such as a pod's, belongs to. */
export function workloadIn(plan: Pick<LoadPlan, 'id' | 'stem' | 'count'>, name: string): number | undefined {
  const [start, digits, base] = plan.stem ? [plan.stem, HEX_INDEX, 16] : [`${plan.id}-`, /^\d+(?=-|$)/, 10];
  const at = name.indexOf(start);
  const index = Number.parseInt((at >= 0 && digits.exec(name.slice(at + start.length))?.[0]) || '', base);
  return index < plan.count ? index : undefined;
}
