import type { JobSpec } from './spec.ts';

/** A job's frozen parameters. */
export interface Parameters {
  /** As JSON, with each number as the user wrote it. */
  json: string;
  /** What files, variables and flags changed of the job table's own, by dotted key. Values are JSON. */
  changed?: { key: string; from?: string; to: string }[];
}

/** What the job, or this task of a sweep, finds in `SORTIE_PARAMS`. */
export function paramsJson({ params }: JobSpec, _task?: number): string {
  return params?.json ?? '{}';
}
