import type { JobEvent } from './job-event.ts';
import type { SpreadRecord } from './record.ts';

export function applyToSpread(job: SpreadRecord, _event: JobEvent, _now: string): SpreadRecord {
  return job;
}
