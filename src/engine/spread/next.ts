import type { JobEvent } from '../../model/job-event.ts';
import type { SpreadRecord } from '../../model/record.ts';
import { isUndelivered, ownedBy, type ShardState, shardStates, unreleased } from '../../model/shards.ts';
import type { SpreadLane } from '../../model/spread.ts';
import { isFinal } from '../../model/status.ts';
import { difference } from '../../text/range-sets.ts';
import { brokenDependency, heldDetail, predecessorsOf } from '../chain.ts';
import { runsOf } from '../race/entrants.ts';
import type { Action, View } from '../reconcile/action.ts';
import { owedForCancel } from '../reconcile/cancel.ts';
import { isOpen } from './balance.ts';
import { cancelFor } from './cancel.ts';
import { isOver, unplaced } from './conclude.ts';
import { isOutForGood, namesOf } from './lanes.ts';

export function nextForSpread(job: SpreadRecord, view: View, _now: number): Action[] {
  const states = shardStates(view, job);
  if (isOver(job, states)) return [{ type: 'conclude' }];
  const live = states.flatMap(({ run }) => (run && !isFinal(run.status.state) ? run : []));
  const actions = live.map((run): Action => ({ type: 'observe', run }));
  // The next command may have the login that this keeper lacks.
  const isBlind = !view.memory.isOriginal && live.length > 0 && live.every(({ staleBecause }) => staleBecause);
  if (isBlind || job.cancelRequested) actions.push({ type: 'linger' });
  actions.push(...states.flatMap((state) => nextForShard(job, state, view)));
  if (job.cancelRequested || job.isAdopted) return actions;

  const { lanes } = job.spread;
  const needsOf = (index: number) => view.memory.provided.get(index);
  const isKnown = (lane: SpreadLane, index: number): boolean => needsOf(index) === (lane.needs ?? true);
  if (!lanes.every(isKnown)) return [...actions, { type: 'provide-lanes' }];
  const holding = job.spread.shards.length ? undefined : nextForHold(job, view);
  const isStuck = unplaced(job) && !lanes.some(isOpen) && lanes.some(({ needs }) => needs);
  if (lanes.every(({ needs }) => needs) || isStuck) {
    const isBusy = actions.some((action) => 'subject' in action) && !isBlind;
    return [...actions, ...(holding ?? []), ...(isBusy ? [] : [{ type: 'leave' as const }])];
  }
  if (holding) return [...actions, ...holding];
  return [...actions, ...lanesToTry(job, view), ...(unplaced(job) ? placing(job, view) : []), { type: 'balance' }];
}

function nextForShard(job: SpreadRecord, state: ShardState, view: View): Action[] {
  const { shard, run } = state;
  const { id: subject } = shard;
  if (isUndelivered(state)) return [{ type: 'void-shard', subject }];
  if (!run) {
    if (!ownedBy(shard) || job.isAdopted) return [];
    const isUnwanted = job.cancelRequested || !difference(shard.tasks, job.spread.cancelledTasks);
    const provided = view.memory.provided.get(shard.lane);
    if (isUnwanted || job.spread.lanes[shard.lane]?.refusal || typeof provided === 'string')
      return [{ type: 'void-shard', subject }];
    return provided ? [{ type: 'send-shard', subject }] : [];
  }
  // Its sender died, or lost the reply, and a query has found it since.
  if (run.placement && !shard.acceptedAt && !view.holder('send', subject))
    return [{ type: 'record', job, event: { type: 'shard-accepted', id: subject } }];
  const taken = job.isAdopted ? '' : unreleased(state);
  if (taken && !shard.recall)
    return [{ type: 'record', job, event: { type: 'recall-answered', id: subject, asked: '', taken } }];
  const event = cancelFor(job, state);
  if (event) return [{ type: 'record', job: run, event }];
  const owed = owedForCancel(run);
  return [
    ...(owed && (run.cancelRequested || run.placement) ? [{ type: owed, run }] : []),
    ...(shard.recall && !job.cancelRequested ? [{ type: 'recall' as const, subject }] : []),
  ];
}

/** No cluster can wait for another's job, so no shard is sent until the earlier jobs have ended. */
function nextForHold(job: SpreadRecord, view: View): Action[] | undefined {
  const record = (event: JobEvent): Action => ({ type: 'record', job, event });
  // In this order, as a job that fails between the two readings must not pass for one whose end releases this one.
  const detail = heldDetail(view, job, namesOf(job.spread.lanes));
  const broken = brokenDependency(view, job);
  if (broken) return [record({ type: 'never-ran', reason: 'dependency', detail: broken })];
  if (!detail) return job.status.waitReason ? [record({ type: 'due' })] : undefined;
  const earlier = predecessorsOf(view, job).flatMap(({ record }) => (record ? runsOf(view, record) : []));
  return [
    ...earlier.flatMap((run): Action[] => (isFinal(run.status.state) ? [] : [{ type: 'observe', run }])),
    ...(detail === job.status.detail ? [] : [record({ type: 'waits', detail, waitReason: 'dependency' })]),
  ];
}

function lanesToTry({ spread: { lanes, shards } }: SpreadRecord, { memory }: View): Action[] {
  return lanes.flatMap((lane, index): Action[] => {
    const hasAccepted = shards.some((shard) => shard.lane === index && shard.acceptedAt);
    const isWanted = lane.refusal ? !isOutForGood(lane, hasAccepted) : memory.spread?.toTry.has(index);
    return isWanted && !lane.needs ? [{ type: 'try-lane', subject: lane.name, lane: index }] : [];
  });
}

/** The submitting command gets the time to log in, so that the lane has its share from the start. */
function placing({ id, spread }: SpreadRecord, view: View): Action[] {
  const wantsLogin = ({ refusal, refusals }: SpreadLane): boolean => refusal?.kind === 'login' && refusals === 1;
  return spread.mayLogIn && spread.lanes.some(wantsLogin) && view.holder('send', id) ? [] : [{ type: 'place' }];
}
