import { needsSending } from '../../model/needs.ts';
import type { Lookup, SpreadRecord, SweepRecord } from '../../model/record.ts';
import {
  isBetweenShards,
  ownedBy,
  type Reading,
  readSpread,
  type ShardState,
  sentIn,
  unreleased,
  viewsOf,
} from '../../model/shards.ts';
import { failedBeforeCommand, isFinal, type Status } from '../../model/status.ts';
import { taskIds } from '../../model/sweep.ts';
import { withTaskNews } from '../../model/tasks.ts';
import { asSentence, countOf } from '../../text/format.ts';
import { difference, intersection, sizeOf, union } from '../../text/range-sets.ts';
import { namesOf, whyOut } from './lanes.ts';
import { outcomesOf, stuckSinceOf } from './outcomes.ts';

export const KEEPER_STAYS =
  'A background process does that. If it stops, as when this machine goes off, the next sortie command starts another.';
const MOVES_NEED_MACHINE = 'Tasks move between clusters only while this machine is on.';

/** The sweep with the state of all of its shards, as one sweep's record would have it. It is never stored. */
export function mergedSweep(ledger: Lookup, known: SpreadRecord): SweepRecord & Pick<SpreadRecord, 'spread'> {
  const { sweep, states } = readSpread(ledger, known);
  const { lanes, hasRunOnPull } = sweep.spread;
  const owning = states.flatMap(({ shard, run }) => (run?.placement && ownedBy(shard) ? { shard, run } : []));
  const ofOwn = (field: 'collectedTasks' | 'lostTasks'): string =>
    owning.reduce((all, { shard, run }) => union(all, intersection(run[field], ownedBy(shard))), '');
  const joined = (texts: (string | undefined)[]): string | undefined =>
    [...new Set(texts.filter(Boolean))].join(' ') || undefined;
  const isOver = isFinal(sweep.status.state);
  return {
    ...sweep,
    kind: 'sweep',
    spread: {
      ...sweep.spread,
      shards: states.map((state) => ({ ...state.shard, released: union(state.shard.released, unreleased(state)) })),
    },
    cluster: { ...sweep.cluster, name: namesOf(lanes) },
    snapshot: lanes[0]?.snapshot,
    prepareDigests: lanes[0]?.prepareDigests,
    status: isOver ? sweep.status : openStatus({ sweep, states }),
    staleBecause: isOver ? undefined : joined(owning.map(({ run }) => run.staleBecause)),
    collected:
      isOver &&
      owning.length > 0 &&
      owning.every(({ shard, run }) => !difference(sentIn(shard, run), run.collectedTasks)),
    collectedTasks: ofOwn('collectedTasks') || undefined,
    lostTasks: ofOwn('lostTasks') || undefined,
    lostResults: joined(owning.map(({ run }) => run.lostResults)),
    removed: isOver && states.every(({ run }) => !run || run.removed),
    hasRunOnPull,
  };
}

/** Who has how many tasks, who is left out, and what needs this machine. */
export function submissionNotes(ledger: Lookup, known: SpreadRecord): string[] {
  const { sweep, states } = readSpread(ledger, known);
  const { lanes, switchedOff = [] } = sweep.spread;
  const shares = lanes.flatMap(({ name }, index) => {
    const own = states.filter(({ shard }) => shard.lane === index && shard.acceptedAt);
    const count = sizeOf(own.map(({ shard }) => ownedBy(shard)).join());
    return count ? `${countOf(count, 'task')} to ${name}` : [];
  });
  const remarks = remarksOn(sweep, states, { state: 'queued', attempt: 1 });
  return [
    ...(shares.length ? [`${sweep.id}: submitted ${shares.join(', ')}.`] : []),
    ...switchedOff.map((name) => `${name} is left out: it has enabled = false.`),
    ...remarks,
    `${MOVES_NEED_MACHINE} While it is off, each cluster finishes those that it has.`,
  ];
}

/** The status that the tasks give the whole. With `unplaced`, the open tasks that no cluster has end in that way. */
export function statusOfTasks({ sweep, states }: Reading, unplaced?: { status: Status; now: string }): Status {
  const viewOf = viewsOf({ sweep, states });
  const news = taskIds(sweep.spec).map((task): [number, Status] => {
    const view = viewOf(task);
    const { state } = view.status;
    if (unplaced && isBetweenShards(view) && !isFinal(state)) return [task, unplaced.status];
    return [task, state === 'submitting' ? { ...view.status, state: 'queued' } : view.status];
  });
  return withTaskNews({ ...sweep, status: { state: 'queued', attempt: 1 } }, news, unplaced?.now);
}

function openStatus({ sweep, states }: Reading): Status {
  const status = statusOfTasks({ sweep, states });
  if (isFinal(status.state)) return status;
  const own = sweep.status;
  const detail = [status.detail, own.detail, ...(own.detail ? [] : remarksOn(sweep, states, status))];
  const isUnsent = own.state === 'submitting' && !states.some(({ run }) => run?.placement);
  return {
    ...status,
    state: isUnsent ? own.state : status.state,
    waitReason: own.waitReason ?? status.waitReason,
    detail: [...new Set(detail.filter(Boolean))].join(' '),
  };
}

function remarksOn(
  { spread, isAdopted, cancelRequested }: SpreadRecord,
  states: ShardState[],
  status: Status,
): string[] {
  if (cancelRequested) return [];
  if (isAdopted)
    return spread.loose ? [`${countOf(sizeOf(spread.loose), 'task')} may be on other clusters. Try: sortie adopt`] : [];
  const unsent = states.reduce(
    (all, { shard, run }) => (run?.placement ? all : union(all, ownedBy(shard))),
    spread.loose,
  );
  const count = sizeOf(difference(unsent, spread.cancelledTasks));
  const mayMove = status.tasks?.some(({ state }) => state === 'queued');
  return [
    ...[...spread.lanes, ...spread.excluded].flatMap((lane) => whyOut(lane) ?? []),
    ...spread.lanes.flatMap(({ name }, index) =>
      failingText(
        name,
        states.filter(({ shard }) => shard.lane === index),
      ),
    ),
    ...states.flatMap(({ run }) =>
      run && needsSending(run) ? `This machine must be on to send ${run.cluster.name} the rest of its tasks.` : [],
    ),
    ...(count ? [`This machine must be on to send ${countOf(count, 'task')}.`] : mayMove ? [MOVES_NEED_MACHINE] : []),
  ];
}

function failingText(name: string, states: ShardState[]): string[] {
  const runs = states.flatMap(({ shard, run }) => (run?.placement && ownedBy(shard) ? run : []));
  const maybeFailing = runs.some((run) => stuckSinceOf(run) || run.status.tasks?.some(failedBeforeCommand));
  if (!maybeFailing || !outcomesOf(runs).isFailing) return [];
  const stuck = runs.find(stuckSinceOf)?.status.tasks?.find(({ state, detail }) => state === 'starting' && detail);
  return stuck
    ? [`${name} gets no more tasks while it cannot start one. ${asSentence(String(stuck.detail))}`]
    : [`${name} gets no more tasks, as its latest failed before their command.`];
}
