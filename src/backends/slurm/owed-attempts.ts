import { mostAttempts } from '../../model/attempts.ts';
import type { Run } from '../../model/run.ts';
import { isFinal, type Status } from '../../model/status.ts';
import type { Report } from '../folder/reports.ts';
import type { SchedulerView } from '../folder/verdict.ts';
import { AT_A_LIMIT, type SbatchAnswer } from './answers.ts';
import { loggedOutcome } from './scheduler-log.ts';

/** A job or a task that has left the queue, though another attempt was to follow. */
export interface Owed {
  job: Run;
  /** How many attempts it has made, and the native id of the last. */
  attempts: number;
  nativeId: string;
}

/** Finds, in one query, the jobs that could not requeue themselves, and keeps them from ending until sbatch has answered. */
export class OwedAttempts {
  private readonly owed = new Map<string, Owed>();
  private readonly answers = new Map<string, SbatchAnswer>();

  /** The status to report in place of `status`. */
  amend(job: Run, report: Report, view: SchedulerView, status: Status): Status {
    if (!report.claim || !isOwed(job, report, view, status)) return status;
    if (job.cancelRequested || report.isCancelled) return { ...status, state: 'cancelled', reason: undefined };
    const answer = this.answers.get(job.id);
    const said = answer && answer.kind !== 'accepted' ? ` Slurm said: ${answer.message.replaceAll('\n', ' ')}` : '';
    if (answer && isLastWord(answer)) return { ...status, detail: `Its next attempt could not be submitted.${said}` };
    this.owed.set(job.id, { job, attempts: status.attempt, nativeId: report.claim });
    const detail = `It could not requeue itself, so this machine submits its next attempt.${said}`;
    return { state: 'running', attempt: status.attempt, startedAt: status.startedAt, detail };
  }

  /** Returns false if no attempt is owed. */
  async submit(send: (owed: Owed) => Promise<SbatchAnswer>): Promise<boolean> {
    for (const [id, owed] of this.owed) this.answers.set(id, await send(owed));
    return this.owed.size > 0;
  }
}

function isOwed(job: Run, report: Report, view: SchedulerView, { state, reason, attempt }: Status): boolean {
  const { spec } = job;
  // An end that is on record is for good.
  if (isFinal(job.status.state) || state !== 'failed' || attempt >= (mostAttempts(spec) ?? 0)) return false;
  if (report.started?.attempt !== attempt || report.resubmittedAfter === attempt || report.isGivenUp) return false;
  const outcomes = [view.kind === 'ended' && view.outcome, loggedOutcome(report.schedulerLog)];
  if (outcomes.includes('cancelled')) return false;
  const { failures = [], exit } = report;
  const hasRetry = failures.at(-1) === attempt && failures.length <= (spec.retries ?? 0);
  if (reason === 'preempted') return Boolean(spec.requeue) && exit?.cause !== 'spent';
  // A runner that has requeued its job records `signal`, and one that has given up records the command's own end.
  return reason === 'timeout' ? Boolean(spec.requeue) || hasRetry : hasRetry && exit?.cause === 'exit';
}

function isLastWord(answer: SbatchAnswer): boolean {
  return answer.kind === 'refused' && !AT_A_LIMIT.test(answer.message) && !/Unable to contact/i.test(answer.message);
}
