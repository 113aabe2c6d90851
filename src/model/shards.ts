import { difference, intersection } from '../text/range-sets.ts';
import { parseRanges } from '../text/ranges.ts';
import { type JobRecord, type Lookup, type RunRecord, type SpreadRecord, taskRecords } from './record.ts';
import type { Shard } from './spread.ts';
import { isFinal } from './status.ts';
import { positionOf } from './sweep.ts';

/** A shard with all that the ledger knows of it. It has a `run` once its cluster has answered. */
export interface ShardState {
  shard: Shard;
  run: RunRecord | undefined;
}

export interface Reading {
  sweep: SpreadRecord;
  states: ShardState[];
}

export function shardStates(ledger: Lookup, sweep: SpreadRecord): ShardState[] {
  return sweep.spread.shards.map((shard) => ({ shard, run: ledger.related(sweep, shard) as RunRecord | undefined }));
}

/**
 * The sweep with its shards, as they were together. A task that was taken back shows as cancelled in its shard, and
 * only a sweep that is at least as new as that shard tells the two apart.
 */
export function readSpread(ledger: Lookup, known: SpreadRecord): Reading {
  const states = shardStates(ledger, known);
  const sweep = (ledger.related(known, known) as SpreadRecord | undefined) ?? known;
  const isSame = JSON.stringify(sweep.spread.shards) === JSON.stringify(known.spread.shards);
  return isSame ? { sweep, states } : readSpread(ledger, sweep);
}

export function shardsOf(ledger: Lookup, sweep: SpreadRecord): RunRecord[] {
  return shardStates(ledger, sweep).flatMap(({ run }) => run ?? []);
}

/** The sweep that a record is a shard of, or a task of a shard of. */
export function spreadOf(ledger: Lookup, record: JobRecord): SpreadRecord | undefined {
  const sweep = record.shard && ledger.related(record, record.shard);
  return sweep?.kind === 'spread' ? sweep : undefined;
}

/** The tasks that may still run in a shard, or have. */
export function ownedBy({ tasks, released }: Shard): string {
  return difference(tasks, released);
}

/** Those of its own that its cluster was sent. A task that was cancelled just before is not in its run. */
export function sentIn(shard: Shard, run: RunRecord): string {
  return intersection(ownedBy(shard), run.spec.sweep?.only);
}

/** Whether it has ended with no sign that its cluster ever had it, so that its tasks may yet go elsewhere. */
export function isUndelivered({ shard, run }: ShardState): boolean {
  return Boolean(run && isFinal(run.status.state) && !run.placement && !shard.acceptedAt && ownedBy(shard));
}

/** The tasks that its cluster shows as taken back, and that it still owns. A cluster may find that out only later. */
export function unreleased({ shard, run }: ShardState): string {
  const shown = run?.status.tasks?.filter(({ isTakenBack }) => isTakenBack) ?? [];
  return difference(shown.map(({ indices }) => indices).join(), shard.released);
}

/** As `taskRecords`. A task of a sweep on several clusters is looked up where it is now, whichever shard is given. */
export function taskViews(ledger: Lookup, record: JobRecord): (task: number) => JobRecord {
  const sweep = record.kind === 'spread' ? record : spreadOf(ledger, record);
  return sweep ? spreadTaskRecords(ledger, sweep) : taskRecords(record);
}

/** Gives views of the sweep's tasks, each as a task of the shard that has it now. One that none has is held. */
export function spreadTaskRecords(ledger: Lookup, known: SpreadRecord): (task: number) => JobRecord {
  return viewsOf(readSpread(ledger, known));
}

export function viewsOf({ sweep, states }: Reading): (task: number) => JobRecord {
  const { id, submittedAt, spread } = sweep;
  const cancelled = new Set(parseRanges(spread.cancelledTasks));
  const isCancelled = (task: number): boolean => Boolean(sweep.cancelRequested) || cancelled.has(task);
  const owners = new Map<number, (task: number) => JobRecord | undefined>();
  for (const state of states) {
    const { shard, run } = state;
    if (!run || !ownedBy(shard) || isUndelivered(state)) continue;
    const recalled = new Set(parseRanges(shard.recall?.tasks));
    let views: ((task: number) => JobRecord) | undefined;
    const viewOf = (task: number): JobRecord | undefined => {
      if (positionOf(run.spec, task) < 0) return undefined;
      views ??= taskRecords(run);
      const view = views(task);
      const { state, startedAt, isTakenBack } = view.status;
      // To its cluster, a task that has been taken back is over.
      return isTakenBack || (isFinal(state) && !startedAt && recalled.has(task)) ? undefined : view;
    };
    for (const task of parseRanges(ownedBy(shard))) owners.set(task, viewOf);
  }
  let own: ((task: number) => JobRecord) | undefined;
  return (task) => {
    const view = owners.get(task)?.(task);
    if (view) return view;
    own ??= taskRecords(sweep);
    const unplaced = { ...own(task), kind: 'held' as const, shard: { id, submittedAt } };
    if (isFinal(sweep.status.state)) return unplaced;
    return { ...unplaced, status: { state: isCancelled(task) ? 'cancelled' : 'queued', attempt: 1 } };
  };
}

/** Whether it is a view of a task that no cluster has at present. */
export function isBetweenShards(view: JobRecord): boolean {
  return view.kind === 'held' && view.shard !== undefined;
}

/** For a sweep on several clusters, also once merged: gives the lane that has each task, or `null` for one that none has. */
export function taskClusters(sweep: JobRecord): ((task: number) => string | null) | undefined {
  const { spread } = sweep as Partial<SpreadRecord>;
  if (!spread) return undefined;
  const names = new Map<number, string | undefined>();
  for (const shard of spread.shards)
    for (const task of parseRanges(ownedBy(shard))) names.set(task, spread.lanes[shard.lane]?.name);
  return (task) => names.get(task) ?? null;
}
