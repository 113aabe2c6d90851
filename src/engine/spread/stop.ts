import { isSetback } from '../../errors.ts';
import type { JobRecord, RunRecord, SpreadRecord } from '../../model/record.ts';
import { ownedBy, readSpread, type ShardState, viewsOf } from '../../model/shards.ts';
import { isFinal } from '../../model/status.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import type { Context } from '../context.ts';
import { poll } from '../poll.ts';
import { owedForCancel, sendCancels } from '../reconcile/cancel.ts';
import { cancelFor } from './cancel.ts';
import { conclude } from './conclude.ts';
import { voidShard } from './void.ts';

/**
 * Cancels a sweep on several clusters, or these tasks of it, and waits for their end until `timeoutMs`.
 * The cancel is on the sweep's own record first, so it also holds for a task that is on the move.
 */
export async function stopSpread(
  context: Context,
  known: SpreadRecord,
  tasks: number[] | undefined,
  timeoutMs: number,
): Promise<void> {
  const { ledger } = context;
  await ledger.apply(known, { type: 'cancel-requested', tasks });
  const failures = new Map<string, unknown>();
  const isInReach = ({ id }: Pick<RunRecord, 'id'>): boolean => !failures.has(id);
  const read = (): JobRecord[] =>
    readSpread(ledger, known).states.flatMap(({ run }) => (run && isInReach(run) ? run : []));
  let hasTold = false;
  const freshness = (waitedMs: number) => (hasTold ? Math.min(waitedMs / 2, 3000) : undefined);
  for await (const _ of poll(context, read, { freshness, timeoutMs })) {
    await tellShards(context, known, failures);
    hasTold = true;
    const { sweep, states } = readSpread(ledger, await conclude(context, known));
    const viewOf = viewsOf({ sweep, states });
    const awaited = tasks
      ? tasks.map(viewOf).filter(({ id }) => isInReach({ id: sweepIdOf(id) }))
      : states.flatMap(({ shard, run }) => (ownedBy(shard) && isInReach(shard) ? (run ?? sweep) : []));
    if (awaited.every(({ status }) => isFinal(status.state))) break;
  }
  for (const failure of failures.values()) throw failure;
}

/** One cluster that is out of reach does not keep the others from being told. */
async function tellShards(context: Context, known: SpreadRecord, failures: Map<string, unknown>): Promise<void> {
  const { sweep, states } = readSpread(context.ledger, known);
  const tell = async (state: ShardState): Promise<void> => {
    const { shard } = state;
    if (!state.run) return sweep.cancelRequested && ownedBy(shard) ? voidShard(context, sweep, shard.id) : undefined;
    const event = cancelFor(sweep, state);
    const run = event ? await context.ledger.apply(state.run, event) : state.run;
    if (owedForCancel(run)) await sendCancels(context, [run]);
  };
  const noting = (id: string) => (error: unknown) => {
    if (!isSetback(error)) throw error;
    failures.set(id, error);
  };
  await Promise.all(
    states.filter(({ shard }) => !failures.has(shard.id)).map((state) => tell(state).catch(noting(state.shard.id))),
  );
}
