import { type JobRecord, type Lookup, type RunRecord, type SpreadRecord, taskRecords } from './record.ts';

export function shardsOf(ledger: Lookup, sweep: SpreadRecord): RunRecord[] {
  return sweep.spread.shards.flatMap((shard) => (ledger.related(sweep, shard) as RunRecord | undefined) ?? []);
}

/** Gives views of the sweep's tasks, each as a task of the shard that has it now. */
export function spreadTaskRecords(_ledger: Lookup, sweep: SpreadRecord): (task: number) => JobRecord {
  return taskRecords(sweep);
}
