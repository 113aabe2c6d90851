import { difference, intersection, union } from '../text/range-sets.ts';
import { formatRanges } from '../text/ranges.ts';
import { withAdoptedShard } from './adopted-spread.ts';
import { shardId } from './id.ts';
import type { JobEvent } from './job-event.ts';
import type { SpreadRecord } from './record.ts';
import { ownedBy } from './shards.ts';
import type { Shard, Share, Spread, SpreadLane } from './spread.ts';
import { isFinal, type Status } from './status.ts';

export function applyToSpread(job: SpreadRecord, event: JobEvent, now: string): SpreadRecord {
  const { spread } = job;
  const changing = (change: Partial<Spread>): SpreadRecord => ({ ...job, spread: { ...spread, ...change } });
  const ending = (status: Status): SpreadRecord => ({ ...changing({ isSettled: true }), status, endSeenAt: now });
  if (event.type === 'on-pull') return changing({ hasRunOnPull: event.hasSucceeded });
  if (event.type === 'shard-adopted') return job.isAdopted ? withAdoptedShard(job, event.shard) : job;
  if (isFinal(job.status.state)) return job;
  switch (event.type) {
    case 'cancel-requested':
      return event.tasks
        ? changing({ cancelledTasks: union(spread.cancelledTasks, formatRanges(event.tasks)) })
        : { ...job, cancelRequested: true };
    case 'never-ran': {
      if (spread.shards.some(ownedBy)) return job;
      const { reason = 'rejected', detail } = event;
      const common = { attempt: 1, endedAt: now };
      const status: Status = job.cancelRequested
        ? { ...common, state: 'cancelled' }
        : { ...common, state: 'failed', reason, detail };
      return { ...ending(status), removed: true };
    }
    case 'shards-over':
      return event.known === spread.shards.length ? ending(event.status) : job;
    case 'waits':
      return { ...job, status: { state: 'queued', attempt: 1, detail: event.detail, waitReason: event.waitReason } };
    case 'due':
      return { ...job, status: { state: 'queued', attempt: 1 } };
    case 'shards-added':
      return event.known === spread.shards.length && !job.cancelRequested
        ? changing(withShards(job, event.shares, now))
        : job;
    case 'shard-accepted': {
      const shard = spread.shards.find(({ id, acceptedAt }) => id === event.id && !acceptedAt);
      if (!shard) return job;
      const lanes = withLane(spread, shard.lane, () => ({ refusal: undefined, refusals: undefined }));
      const accepted = changing({ lanes, shards: withShard(spread, shard, { acceptedAt: now }) });
      return { ...accepted, status: { state: 'queued', attempt: 1 } };
    }
    default:
      return changing(changeOfSpread(spread, event, now));
  }
}

function changeOfSpread(spread: Spread, event: JobEvent, now: string): Partial<Spread> {
  const shard = 'id' in event ? spread.shards.find(({ id }) => id === event.id) : undefined;
  switch (event.type) {
    case 'shard-noted':
      return spread.notes?.includes(event.note) ? {} : { notes: [...(spread.notes ?? []), event.note] };
    case 'shard-void':
      return shard && !shard.acceptedAt ? releasing(spread, shard, shard.tasks) : {};
    case 'recall-begun': {
      if (!shard || shard.recall || event.known !== spread.shards.length) return {};
      const stalled = ({ stalls = 0 }: SpreadLane) => (event.isStalled ? { stalls: stalls + 1, stalledAt: now } : {});
      return {
        shards: withShard(spread, shard, { recall: event.recall }),
        lanes: withLane(spread, shard.lane, stalled),
      };
    }
    case 'recall-answered': {
      if (!shard) return {};
      const answered = shard.recall?.tasks === event.asked ? shard.recall : undefined;
      return releasing(
        spread,
        shard,
        event.taken,
        answered && { to: answered.to, keptAllAt: event.taken ? undefined : now },
      );
    }
    case 'lane-refused':
      return {
        lanes: withLane(spread, event.lane, ({ refusals = 0 }) => ({
          refusal: { ...event.refusal, at: now },
          refusals: refusals + 1,
        })),
      };
    case 'lane-recovered':
      return { lanes: withLane(spread, event.lane, () => ({ refusal: undefined })) };
    case 'lane-needs':
      return { lanes: withLane(spread, event.lane, () => ({ needs: event.needs })) };
    default:
      return {};
  }
}

/** Only loose tasks are given out, and each once. */
function withShards({ id, spread }: SpreadRecord, shares: Share[], now: string): Partial<Spread> {
  let { loose, shards } = spread;
  for (const share of shares) {
    if (!share.tasks || difference(share.tasks, loose)) return {};
    loose = difference(loose, share.tasks);
    shards = [...shards, { ...share, id: shardId(id, shards.length + 1), submittedAt: now }];
  }
  return { shards, loose, looseFor: undefined };
}

/** A proof that comes twice frees nothing the second time, when the tasks may be another shard's. */
function releasing(
  spread: Spread,
  shard: Shard,
  tasks: string,
  answered?: { to: number; keptAllAt?: string },
): Partial<Spread> {
  const freed = intersection(ownedBy(shard), tasks);
  const released = union(shard.released, freed) || undefined;
  return {
    shards: withShard(spread, shard, {
      released,
      ...(answered && { recall: undefined, keptAllAt: answered.keptAllAt }),
    }),
    loose: union(spread.loose, freed),
    looseFor: freed ? answered?.to : spread.looseFor,
  };
}

function withShard({ shards }: Spread, shard: Shard, change: Partial<Shard>): Shard[] {
  return shards.map((each) => (each === shard ? { ...each, ...change } : each));
}

function withLane({ lanes }: Spread, index: number, change: (lane: SpreadLane) => Partial<SpreadLane>): SpreadLane[] {
  return lanes.map((lane, at) => (at === index ? { ...lane, ...change(lane) } : lane));
}
