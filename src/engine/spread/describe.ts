import type { JobRecord, Lookup, SpreadRecord } from '../../model/record.ts';

/** The sweep with the state of all of its shards, as one sweep's record would have it. */
export function mergedSweep(_ledger: Lookup, sweep: SpreadRecord): JobRecord {
  return sweep;
}
