import type { JobRecord, Lookup } from './record.ts';

/**
 * Names the jobs that one `run` of a job table came to. It is written once, after all of them have been submitted.
 * They need nothing of it in order to run, and its state follows from theirs.
 */
export interface PipelineRecord {
  kind: 'pipeline';
  id: string;
  /** That of its last step. */
  name: string;
  project: string;
  submittedAt: string;
  /** Each comes after those that it needs, so the last is the one that was asked for. */
  steps: Step[];
}

export interface Step {
  /** The name of its job table. */
  name: string;
  /** These name its job's record. */
  id: string;
  submittedAt: string;
  needs: string[];
  /** Whether the job is an earlier one. */
  isReused: boolean;
  /** Why it runs or is reused, in words. */
  because: string;
}

/** All that the ledger holds. */
export type LedgerRecord = JobRecord | PipelineRecord;

export type StepState = Step & { record: JobRecord };

/** It leaves out a step whose record is damaged. */
export function stepsOf(ledger: Lookup, pipeline: PipelineRecord): StepState[] {
  return pipeline.steps.flatMap((step) => {
    const record = ledger.related(pipeline, step);
    return record ? { ...step, record } : [];
  });
}

/** A pipeline's steps, or the job itself. */
export function jobsOf(ledger: Lookup, record: LedgerRecord): JobRecord[] {
  return record.kind === 'pipeline' ? stepsOf(ledger, record).map((step) => step.record) : [record];
}

export function nameOf(record: LedgerRecord): string {
  return record.kind === 'pipeline' ? record.name : record.spec.name;
}
