import type { JobRecord, SpreadRecord } from '../../model/record.ts';
import { isUndelivered, ownedBy, readSpread, type ShardState, spreadOf, unreleased } from '../../model/shards.ts';
import { isFinal, type Status } from '../../model/status.ts';
import { difference } from '../../text/range-sets.ts';
import type { Context } from '../context.ts';
import { statusOfTasks } from './describe.ts';
import { isOutForGood, whyOut } from './lanes.ts';

const ELSEWHERE = 'No cluster that this machine has searched ran it.';

/** The tasks that wait for a shard. */
export function unplaced({ spread, cancelRequested, isAdopted }: SpreadRecord): string {
  return cancelRequested || isAdopted ? '' : difference(spread.loose, spread.cancelledTasks);
}

/** Whether no task can start any more. It reads no task's status, and so is cheap. */
export function isOver(sweep: SpreadRecord, states: ShardState[]): boolean {
  const hasEnded = (state: ShardState): boolean => {
    const { shard, run } = state;
    if (!ownedBy(shard)) return true;
    if (!run || !isFinal(run.status.state) || isUndelivered(state)) return false;
    return Boolean(sweep.cancelRequested || sweep.isAdopted) || !(shard.recall || unreleased(state));
  };
  return states.every(hasEnded) && (!unplaced(sweep) || isRefusedByAll(sweep));
}

export function isRefusedByAll({ spread: { lanes, shards } }: SpreadRecord): boolean {
  const hasAccepted = (index: number): boolean => shards.some(({ lane, acceptedAt }) => lane === index && acceptedAt);
  return lanes.every((lane, index) => isOutForGood(lane, hasAccepted(index)));
}

export function refusalsText({ spread: { lanes, excluded } }: SpreadRecord): string {
  const reasons = [...lanes, ...excluded].flatMap((lane) => whyOut(lane) ?? []);
  return ['No cluster took the sweep.', ...reasons.map((reason) => `  ${reason.replaceAll('\n', '\n    ')}`)].join(
    '\n',
  );
}

/** Records the end of a sweep whose shards are all over. Any process may. */
export async function conclude({ ledger, clock }: Context, known: SpreadRecord): Promise<SpreadRecord> {
  const { sweep, states } = readSpread(ledger, known);
  if (isFinal(sweep.status.state) || !isOver(sweep, states)) return sweep;
  const detail = refusalsText(sweep);
  if (unplaced(sweep) && !sweep.spread.shards.some(ownedBy)) return ledger.apply(sweep, { type: 'never-ran', detail });
  const ending: Status = sweep.isAdopted
    ? { state: 'lost', attempt: 1, detail: ELSEWHERE }
    : { state: 'failed', reason: 'rejected', attempt: 1, detail };
  const status = statusOfTasks({ sweep, states }, { status: ending, now: clock.time() });
  const mayBeElsewhere = sweep.isAdopted && status.tasks?.some(({ state }) => state === 'lost');
  const told = mayBeElsewhere
    ? { ...status, detail: `${status.detail} Some may be on other clusters. Try: sortie adopt` }
    : status;
  return ledger.apply(sweep, { type: 'shards-over', known: states.length, status: told });
}

/** Concludes each sweep that one of these records is, or is a finished shard of. */
export async function concludeAny(context: Context, records: JobRecord[]): Promise<void> {
  const { ledger } = context;
  const sweeps = new Map<string, SpreadRecord>();
  for (const record of records) {
    if (record.shard && (record.task !== undefined || sweeps.has(record.shard.id))) continue;
    const isLast = record.shard && isFinal(ledger.reread(record).status.state);
    const sweep = record.kind === 'spread' ? record : isLast ? spreadOf(ledger, record) : undefined;
    if (sweep) sweeps.set(sweep.id, sweep);
  }
  for (const sweep of sweeps.values()) await conclude(context, sweep);
}
