import { GATE_STAYED_SHUT, MOVED_ON } from '../../model/race.ts';
import type { Run } from '../../model/run.ts';
import type { Status, WaitReason } from '../../model/status.ts';
import { isoTime } from '../../model/task-times.ts';
import { tellingOfLoss } from '../log-loss.ts';
import type { ExitRecord, Report } from './reports.ts';

export const WITHDRAWN = 'withdrawn';

/** How a scheduler says that a job ended. */
export type Outcome = 'completed' | 'failed' | 'cancelled' | 'timeout' | 'oom' | 'preempted' | 'node' | 'dependency';

/** What the scheduler says of a job. `unknown` is no answer; `gone` is an answer without the job in it. */
export type SchedulerView =
  | { kind: 'unknown' | 'gone' }
  | { kind: 'queued'; why: string; waitReason?: WaitReason; restarts: number }
  | { kind: 'active'; detail?: string }
  | { kind: 'ended'; outcome: Outcome; code?: number; endedAt?: number };

export interface Evidence {
  job: Pick<Run, 'status' | 'cancelRequested' | 'entrant'>;
  report: Report;
  view: SchedulerView;
  /** What the scheduler wrote into the job's folder, which lasts after it has forgotten the job. */
  logged?: Outcome;
  mayRequeue: boolean;
  lagSeconds: number;
  /** The client's clock, in milliseconds. */
  now: number;
}

/** How long after a command's failure the scheduler may still have something to add, such as a lack of memory. */
const AFTERWORD_SECONDS = 5;

export const SAVED_NOTHING = 'Three attempts in a row saved nothing, so no other followed. The log says why.';

/** Weighs a job's own files against its scheduler. It never calls a job finished for want of an answer. */
export function verdict(evidence: Evidence): Status {
  const { job, report, view } = evidence;
  const { started, exit } = report;
  if (report.claim === WITHDRAWN) return job.status;
  if (report.hasMoved) return movedStatus(report, view.kind === 'ended' || view.kind === 'gone');
  // Another machine may have cancelled it.
  if (report.isCancelled && !job.cancelRequested)
    return verdict({ ...evidence, job: { ...job, cancelRequested: true } });
  if (report.isConcluded && exit && view.kind !== 'gone') return verdict({ ...evidence, view: { kind: 'gone' } });
  const elsewhere = job.entrant?.after ?? 0;
  const made = started?.attempt ?? elsewhere;
  if (view.kind === 'queued' && view.restarts + (report.resubmittedAfter ?? elsewhere) >= made)
    return { state: 'queued', attempt: made + 1, detail: view.why, waitReason: view.waitReason };
  if (exit && wasRequeued(exit, job.status)) {
    // All that its files say is of an attempt that was requeued since.
    const isCurrent = started && started.attempt > exit.attempt;
    if (isCurrent) return verdict({ ...evidence, report: { ...report, exit: undefined } });
    if (exit.attempt >= job.status.attempt && (view.kind === 'active' || view.kind === 'unknown'))
      return { state: 'running', attempt: exit.attempt, startedAt: isoTime(started?.at) };
    return verdict({ ...evidence, report: { now: report.now }, logged: undefined });
  }
  const known = {
    attempt: started?.attempt ?? Math.max(job.status.attempt, made + 1),
    startedAt: isoTime(started?.at),
  };
  if (exit && exit.attempt >= known.attempt && isSettled(exit, evidence)) {
    const ending = tellingOfLoss(fromExitRecord(exit, evidence), exit.isLogCut);
    return { ...known, ...ending, endedAt: isoTime(exit.at), logBytes: exit.logBytes };
  }
  if (view.kind === 'ended' || view.kind === 'gone') return withoutExitRecord(evidence, known);
  // A job that died still reads as running in its files.
  if (view.kind === 'unknown' && job.status.overSince && known.attempt <= job.status.attempt) return job.status;
  const detail = view.kind === 'active' ? view.detail : undefined;
  if (started) return { ...known, state: 'running', detail };
  return view.kind === 'active' ? { ...known, state: 'starting', detail } : job.status;
}

/** Of a run that has lost the job to another. Whatever its scheduler makes of that, it has not failed. */
export function movedStatus({ started, exit, now }: Report, hasLeftQueue: boolean): Status {
  const common = { attempt: (started?.attempt ?? 0) + 1, hasMoved: true, detail: MOVED_ON };
  if (!hasLeftQueue) return { ...common, state: 'queued' };
  return { ...common, state: 'cancelled', startedAt: isoTime(started?.at), endedAt: isoTime(exit?.at ?? now) };
}

/** Why a job's end cannot be told now, if its files are needed for that and their disk is out of sight. */
export function rootOutage({ placement }: Run, report: Report, view: SchedulerView): string | undefined {
  const isUntold = report.rootMissing && placement?.root && (view.kind === 'gone' || view.kind === 'ended');
  return isUntold
    ? `${placement.root} is not there. If it is gone for good, \`sortie gc --force ID\` forgets the job.`
    : undefined;
}

function wasRequeued({ cause, attempt }: ExitRecord, status: Status): boolean {
  return cause === 'requeued' || (['signal', 'preempted'].includes(cause) && attempt < status.attempt);
}

function isSettled(exit: ExitRecord, { view, report, logged, mayRequeue }: Evidence): boolean {
  if (view.kind === 'ended' || view.kind === 'gone') return true;
  // A command may exit 0 on the signal that comes with a requeue.
  if (mayRequeue) return false;
  if (exit.cause === 'exit' && exit.code === 0 && !logged) return true;
  return (
    ['timeout', 'setup', 'gate', 'dependency', 'spent'].includes(exit.cause) ||
    report.now - exit.at >= AFTERWORD_SECONDS
  );
}

type Ending = Pick<Status, 'state' | 'reason' | 'commandCode' | 'detail'>;

function fromExitRecord({ code, cause }: ExitRecord, { job, report, view, logged }: Evidence): Ending {
  if (cause === 'timeout') return { ...imposed('timeout'), ...(report.isGivenUp && { detail: SAVED_NOTHING }) };
  if (cause === 'dependency') return imposed('dependency');
  if (cause === 'spent') return { ...imposed('preempted'), detail: 'It has used up its attempts.' };
  if (cause === 'gate' && job.cancelRequested) return imposed('cancelled');
  const outcome = view.kind === 'ended' && isImposed(view.outcome) ? view.outcome : logged;
  if (cause === 'preempted') {
    const isCancelled = outcome === 'cancelled' || job.cancelRequested;
    return { ...imposed(isCancelled ? 'cancelled' : 'preempted'), commandCode: code };
  }
  // A command that finished by itself has succeeded, whatever reached the job a moment later.
  const finished = code === 0 && (outcome === 'oom' || (cause === 'exit' && !logged));
  if (!finished && outcome) return { ...imposed(outcome), commandCode: code };
  if (cause === 'signal' && job.cancelRequested) return imposed('cancelled');
  if (cause === 'gate') return { state: 'failed', reason: 'rejected', detail: GATE_STAYED_SHUT };
  if (cause === 'setup')
    return { state: 'failed', reason: 'setup', detail: 'Its command never ran. The log says why.' };
  return byCode(code);
}

function withoutExitRecord(evidence: Evidence, known: Pick<Status, 'attempt' | 'startedAt'>): Status {
  const { job, report, view, logged, lagSeconds, now } = evidence;
  const ended = view.kind === 'ended' ? view : undefined;
  // The clock may have been set back since.
  const overSince = new Date(Math.min(now, Date.parse(job.status.overSince ?? '') || now)).toISOString();
  const times = { ...known, endedAt: isoTime(ended?.endedAt) ?? overSince };
  const outcome = ended?.outcome ?? logged ?? (job.cancelRequested ? 'cancelled' : undefined);
  const overFor = ended?.endedAt ? report.now - ended.endedAt : 0;
  const mayLag = Math.max(overFor, (now - Date.parse(overSince)) / 1000) < lagSeconds;
  // Without the record, the log and the outputs would count as whole while the disk still hides their ends.
  if (outcome && isImposed(outcome) && !(mayLag && report.isCached)) return { ...times, ...imposed(outcome) };

  if (mayLag) {
    const detail = 'It is over. Waiting for its exit record to show on the shared disk.';
    return { ...job.status, ...(report.started && { ...known, state: 'running' }), detail, overSince };
  }
  const unseen = 'It left no trace in its folder. Check that compute nodes can write to the root.';
  const said = report.schedulerLog?.trim().split('\n').at(-1);
  if (!ended) {
    const detail = report.started
      ? 'It is no longer running, and left no exit record.'
      : `It may have been cancelled while it waited. ${unseen}`;
    return { ...times, state: 'lost', detail: said ?? detail };
  }
  if (!report.started && outcome === 'failed')
    return { ...times, state: 'failed', reason: 'node', detail: said ?? unseen };
  return { ...times, ...byCode(outcome === 'completed' ? 0 : ended.code || undefined) };
}

function isImposed(outcome: Outcome): boolean {
  return outcome !== 'completed' && outcome !== 'failed';
}

function imposed(outcome: Outcome): Ending {
  if (outcome === 'cancelled') return { state: 'cancelled' };
  return { state: 'failed', reason: outcome === 'completed' || outcome === 'failed' ? 'exit' : outcome };
}

function byCode(code: number | undefined): Ending {
  return code === 0 ? { state: 'succeeded', commandCode: 0 } : { state: 'failed', reason: 'exit', commandCode: code };
}
