import { mostAttempts } from '../../model/attempts.ts';
import type { Run } from '../../model/run.ts';
import { isFinal, type Status } from '../../model/status.ts';
import type { Report } from '../folder/reports.ts';
import type { SchedulerView } from '../folder/verdict.ts';
import type { Answer } from './answers.ts';
import type { Dialect } from './dialect.ts';

/** The status of a job that could not requeue itself. It does not end until its next attempt is refused for good. */
export function whileOwed(
  { name }: Dialect,
  job: Run,
  report: Report,
  status: Status,
  answer: Answer | undefined,
): Status {
  if (job.cancelRequested || report.isCancelled) return { ...status, state: 'cancelled', reason: undefined };
  const said = answer && answer.kind !== 'accepted' ? ` ${name} said: ${answer.message.replaceAll('\n', ' ')}` : '';
  if (answer?.kind === 'refused' && !answer.setback)
    return { ...status, detail: `Its next attempt could not be submitted.${said}` };
  const detail = `It could not requeue itself, so this machine submits its next attempt.${said}`;
  return { state: 'running', attempt: status.attempt, startedAt: status.startedAt, detail };
}

/** Whether a job with this status has left the queue, though another attempt was to follow. */
export function isOwed(
  dialect: Dialect,
  job: Run,
  report: Report,
  view: SchedulerView,
  { state, reason, attempt }: Status,
): boolean {
  const { spec } = job;
  // An end that is on record is for good.
  if (isFinal(job.status.state) || state !== 'failed' || attempt >= (mostAttempts(spec) ?? 0)) return false;
  if (report.started?.attempt !== attempt || report.resubmittedAfter === attempt || report.isGivenUp) return false;
  const outcomes = [view.kind === 'ended' && view.outcome, dialect.loggedOutcome?.(report.schedulerLog)];
  if (outcomes.includes('cancelled')) return false;
  const { failures = [], exit } = report;
  const hasRetry = failures.at(-1) === attempt && failures.length <= (spec.retries ?? 0);
  if (reason === 'preempted') return Boolean(spec.requeue) && exit?.cause !== 'spent';
  // A runner that has requeued its job records `signal`, and one that has given up records the command's own end.
  return reason === 'timeout' ? Boolean(spec.requeue) || hasRetry : hasRetry && exit?.cause === 'exit';
}
