import { formatRanges, parseRanges } from '../text/ranges.ts';
import { applyToAdoptedRace } from './adopted-race.ts';
import { applyToRace } from './apply-race.ts';
import { applyToSpread } from './apply-spread.ts';
import type { JobEvent } from './job-event.ts';
import { needsKeeper, needsSending } from './needs.ts';
import {
  asRun,
  type HeldRecord,
  isRun,
  type JobRecord,
  type Losses,
  type RunRecord,
  type SpreadRecord,
  taskRecords,
} from './record.ts';
import type { Placement } from './run.ts';
import { isFinal, type Status, supersedes } from './status.ts';
import { taskCount, taskIds } from './sweep.ts';
import { firstUnsent, withTaskNews, withTasks } from './tasks.ts';

/** sbatch retries for about two minutes, and a busy controller can sit on a request for longer. */
const STRAY_MS = 300_000;

/** The only writer of a record. It is pure: `now` is this machine's time, in ISO 8601. */
export function apply(job: JobRecord, event: JobEvent, now: string): JobRecord {
  const changed = applyToAny(job, event, now);
  const maySend = isRun(changed)
    ? needsSending(changed) || changed.status.state === 'submitting'
    : needsKeeper(changed);
  return changed.fingerprint && !maySend ? { ...changed, fingerprint: undefined } : changed;
}

/** What an event of one task makes of its sweep, which keeps only the task's status. */
export function applyToTask(sweep: JobRecord, task: number, event: JobEvent, now: string): JobRecord {
  const before = taskRecords(sweep)(task);
  const { status } = apply(before, event, now);
  if (status === before.status || sweep.kind !== 'sweep' || isFinal(sweep.status.state)) return sweep;
  return { ...sweep, status: withTaskNews(sweep, [[task, status]], now) };
}

function applyToAny(job: JobRecord, event: JobEvent, now: string): JobRecord {
  const isOver = isFinal(job.status.state) || (job.kind === 'race' && job.race.winner !== undefined);
  if (event.type === 'keeper-failed') return { ...job, keeperCrash: { at: now, message: event.message } };
  if (job.kind === 'spread') return applyToSpread(job, event, now);
  switch (event.type) {
    case 'stale':
      return isOver ? job : { ...job, staleBecause: event.because };
    case 'staged':
      return { ...job, staleBecause: undefined, staged: { uses: event.uses } };
    case 'unstaged':
      return { ...job, staged: undefined };
    case 'cancel-requested':
      // A job that moves must hear of it even with a winner, or another race could take the job from that.
      return isOver && !(job.kind === 'race' && job.race.moves && !job.race.isSettled)
        ? job
        : cancelling(job, event.tasks, now);
    case 'never-ran':
      // Another keeper may have found the race's winner, or sent the held job, since this was concluded.
      return (job.kind === 'race' ? isOver : event.reason && job.kind !== 'held') ? job : neverRan(job, event, now);
    case 'entrant-adopted':
    case 'entrants-over':
      return job.kind === 'race' && job.isAdopted ? applyToAdoptedRace(job, event, now) : job;
  }
  if (job.kind === 'race') return { ...job, race: applyToRace(job.id, job.race, event, now) };
  return job.kind === 'held' ? applyToHeld(job, event) : applyToRun(job, event, now);
}

function cancelling(job: Exclude<JobRecord, SpreadRecord>, tasks: number[] | undefined, now: string): JobRecord {
  if (job.kind === 'race') return { ...job, cancelRequested: true };
  if (job.kind === 'held') return neverRan({ ...job, cancelRequested: true }, { detail: '' }, now);
  if (tasks) return { ...job, cancelledTasks: withTasks(job.cancelledTasks, tasks), areTaskCancelsSent: false };
  // An array that is on its way may turn up in the queue after the sweep has ended.
  return { ...job, cancelRequested: true, cancelSent: undefined, ...strays(firstUnsent(job) !== undefined, now) };
}

function neverRan(
  job: JobRecord,
  event: Omit<Extract<JobEvent, { type: 'never-ran' }>, 'type'>,
  now: string,
): JobRecord {
  const { detail, reason, isCancelled, mayLeaveStrays } = event;
  const common = { attempt: 1, endedAt: now, logBytes: 0 };
  const status: Status =
    job.cancelRequested || isCancelled
      ? { ...common, state: 'cancelled' }
      : { ...common, state: 'failed', reason: reason ?? 'rejected', detail };
  const ended = { ...advance(job.kind === 'held' ? asRun(job) : job, status, now), removed: true };
  return isRun(ended) ? { ...ended, ...strays(mayLeaveStrays, now) } : ended;
}

function applyToHeld(job: HeldRecord, event: JobEvent): JobRecord {
  if (event.type === 'due')
    return asRun({ ...job, staleBecause: undefined, status: { state: 'submitting', attempt: 1 } });
  if (event.type !== 'waits') return job;
  return { ...job, status: { ...job.status, detail: event.detail, waitReason: event.waitReason } };
}

function applyToRun(run: RunRecord, event: JobEvent, now: string): JobRecord {
  switch (event.type) {
    case 'accepted':
      return {
        ...advance(run, { state: 'queued', attempt: 1 }, now),
        placement: event.placement.arrays ? event.placement : (run.placement ?? event.placement),
        staleBecause: undefined,
        ...strays(event.wasInDoubt, now),
      };
    case 'held-again':
      return run.cancelRequested || run.status.state !== 'submitting'
        ? run
        : { ...run, kind: 'held', status: event.status };
    case 'withdrawn': {
      const placement = event.placement && (run.placement ?? event.placement);
      if (!placement)
        return neverRan(run, { detail: 'Its submission was cut off. It never ran.', mayLeaveStrays: true }, now);
      return { ...advance(run, { state: 'starting', attempt: 1 }, now), placement, ...strays(true, now) };
    }
    case 'observed': {
      const { status, placement, staleBecause, askedAt } = event;
      return {
        ...advance({ ...run, staleBecause: isFinal(run.status.state) ? undefined : staleBecause }, status, now),
        ...(placement && { placement: latestPlacement(run.placement, placement) }),
        // The sender did not live to confirm it, and may have sent it twice.
        ...strays(placement && !run.placement, now),
        ...(!staleBecause && run.straysUntil && run.straysUntil < askedAt && { straysUntil: undefined }),
      };
    }
    case 'reported': {
      // A job that died still reads as running in its files. That must not undo the scheduler's word that it is over.
      const { state, attempt } = event.status;
      const isOutdated = run.status.overSince && !isFinal(state) && attempt <= run.status.attempt;
      return isOutdated ? run : advance(run, event.status, now);
    }
    case 'cancel-sent':
      return event.tasks === undefined
        ? { ...run, cancelSent: true }
        : { ...run, areTaskCancelsSent: event.tasks === run.cancelledTasks };
    case 'taken-back':
      return { ...run, takenBack: withTasks(run.takenBack, event.tasks) };
    case 'rest-offered':
      return { ...run, placement: event.placement };
    case 'rest-blocked':
      return { ...run, placement: run.placement && { ...run.placement, unsentBecause: event.because } };
    case 'repointed':
      return { ...run, cluster: event.cluster };
    default:
      return { ...run, ...changeOfResults(run, event) };
  }
}

function changeOfResults(run: RunRecord, event: JobEvent): Partial<Omit<RunRecord, 'kind'>> {
  const unlessKnown = (losses?: Losses) => losses?.lostResults && !run.lostResults && { ...losses, collected: false };
  switch (event.type) {
    case 'background-fetch':
      return { fetchesInBackground: event.isWanted || undefined };
    case 'log-downloaded':
      return { logHomeBytes: event.bytes };
    case 'outputs-downloaded': {
      const { losses, isWhole, tasks } = event;
      // A cluster that has let go of a job knows nothing more of it.
      if (run.released && run.lostResults) return {};
      if (run.kind === 'single') return { ...losses, collected: !losses.lostResults && (run.collected || isWhole) };
      const collectedTasks = withTasks(run.collectedTasks, tasks);
      const hasAll = parseRanges(collectedTasks).length === taskCount(run.spec);
      return { ...losses, collectedTasks, collected: hasAll && !losses.lostTasks };
    }
    case 'verified': {
      const collectedTasks = run.kind === 'sweep' ? formatRanges(taskIds(run.spec)) : undefined;
      return { collected: true, logHomeBytes: event.logBytes, collectedTasks };
    }
    case 'on-pull':
      return { hasRunOnPull: event.hasSucceeded };
    case 'released':
      return { released: true, ...unlessKnown(event.losses) };
    case 'removed':
      return { removed: true, staged: undefined, logHomeBytes: event.logBytes, ...unlessKnown(event.losses) };
    default:
      return {};
  }
}

/** The job with a new status, unless it is ahead of that. */
function advance<T extends JobRecord>(job: T, status: Status, now: string): T {
  if (!supersedes(status, job.status)) return job;
  if (!isFinal(status.state)) return { ...job, status };
  const attempt = Math.max(status.attempt, job.status.attempt);
  return { ...job, status: { ...status, attempt }, staleBecause: undefined, endSeenAt: now };
}

function strays(arePossible: boolean | undefined, now: string): { straysUntil?: string } {
  return arePossible ? { straysUntil: new Date(Date.parse(now) + STRAY_MS).toISOString() } : {};
}

/** More of a sweep may have been sent since the query began. */
function latestPlacement(known: Placement | undefined, seen: Placement): Placement {
  return (known?.arrays?.length ?? 0) > (seen.arrays?.length ?? 0) ? { ...seen, ...known } : { ...known, ...seen };
}
