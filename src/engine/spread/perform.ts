import { isKind } from '../../errors.ts';
import type { SpreadRecord } from '../../model/record.ts';
import type { SpreadLane } from '../../model/spread.ts';
import { taskCount } from '../../model/sweep.ts';
import type { Context } from '../context.ts';
import type { Provisions } from '../keeper/fingerprint.ts';
import type { Action } from '../reconcile/action.ts';
import type { KeptJob } from '../reconcile/kept-job.ts';
import type { SpreadMemory } from './action.ts';
import { balance, place } from './balance.ts';
import { conclude } from './conclude.ts';
import { retryTime } from './lanes.ts';
import { recall } from './recall.ts';
import { sendShard, tryLane } from './send.ts';
import { voidShard } from './void.ts';

const TASKS_PER_MS = 25;

export async function performForSpread(context: Context, job: KeptJob, action: Action): Promise<unknown> {
  const { clock, signal } = context;
  const sweep = job.record as SpreadRecord;
  job.memory.spread ??= { since: clock.elapsed(), samples: [], triedAt: new Map(), toTry: new Set() };
  const memory = job.memory.spread;
  switch (action.type) {
    case 'provide-lanes':
      return provideLanes(job, sweep);
    case 'place':
      return place(context, sweep);
    case 'send-shard': {
      const shard = sweep.spread.shards.find(({ id }) => id === action.subject);
      return sendShard((await job.provide(shard?.lane)) as Provisions, sweep, action.subject);
    }
    case 'void-shard':
      return leavingForLogin(job, voidShard(context, sweep, action.subject));
    case 'recall':
      return leavingForLogin(job, recall(context, sweep, action.subject));
    case 'try-lane':
      return retryLane(job, sweep, action.lane, memory);
    case 'balance':
      await balance(context, sweep, memory);
      return clock.sleep(restMsOf(sweep), signal);
    case 'conclude':
      return conclude(context, sweep);
  }
}

/** A quarter of the shortest interval. Each look reads every task's times, so a large sweep is looked at less often. */
function restMsOf({ spread, spec }: SpreadRecord): number {
  const intervalMs = 1000 * Math.min(...spread.lanes.map(({ cluster }) => cluster.pollSeconds));
  return Math.max(intervalMs / 4, taskCount(spec) / TASKS_PER_MS);
}

async function provideLanes(job: KeptJob, sweep: SpreadRecord): Promise<void> {
  const provide = async ({ needs: known }: SpreadLane, lane: number): Promise<void> => {
    const needs = (await job.provide(lane)) ? undefined : String(job.memory.provided.get(lane));
    if (needs !== known) await job.context.ledger.apply(sweep, { type: 'lane-needs', lane, needs });
  };
  await Promise.all(sweep.spread.lanes.map(provide));
}

async function retryLane(job: KeptJob, sweep: SpreadRecord, index: number, memory: SpreadMemory): Promise<void> {
  const { clock, signal, ledger } = job.context;
  const lane = sweep.spread.lanes[index] as SpreadLane;
  if (lane.refusal) await clock.sleep(Math.max(0, retryTime(lane) - clock.now()), signal);
  // The submitting command may be asking for a login, or may have done so.
  const isTheirs = sweep.spread.mayLogIn && job.context.lock('send', sweep.id).holder();
  if (isTheirs || ledger.reread(sweep).spread.lanes[index]?.refusal?.at !== lane.refusal?.at) return;
  if (await tryLane((await job.provide(index)) as Provisions, sweep, index)) memory.triedAt.set(index, clock.elapsed());
  memory.toTry.delete(index);
}

/** The next command may have the ssh agent or the login that the one which briefed the keeper lacked. */
async function leavingForLogin({ memory, left }: KeptJob, work: Promise<void>): Promise<void> {
  await work.catch((error) => {
    if (!memory.isOriginal && isKind(error, 'login')) left.abort();
    throw error;
  });
}
