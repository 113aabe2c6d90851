import { isKind } from '../errors.ts';
import { isRun, type JobRecord, type RaceRecord, type RunRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { throwIfInterrupted } from '../system/time.ts';
import type { Context } from './context.ts';
import { decided } from './current.ts';
import { follow, type LogSink } from './follow.ts';
import { type Job, toJob } from './job.ts';
import { waitFor } from './poll.ts';
import { raceOf, winnerOr } from './race/entrants.ts';

const LOOK_MS = 500;

/**
 * As `follow`, from each run of a job to the next, and gives the one with which it ends.
 * A run's log starts as a copy of the one before, so one offset serves them all.
 */
export async function followJob(
  context: Context,
  start: RunRecord,
  sink: LogSink,
  onChange?: (job: Job) => void,
): Promise<RunRecord> {
  const { ledger } = context;
  const tell = (changed: JobRecord): unknown => onChange?.(toJob(ledger, changed));
  const race = start.entrant?.moves && raceOf(ledger, start);
  if (!race) return follow(context, start, sink, tell);
  for (let run = start; ; ) {
    await followWhileItHasJob(context, race, run, sink, tell);
    const now = await decided(context, race, onChange);
    // A job that has had a run always ends with one.
    run = isRun(now) ? now : ledger.reread(run);
    if (isFinal(run.status.state)) return run;
  }
}

/** The run's own cluster may be out of reach when the job leaves it. The wait also sees to it that the job has a keeper. */
async function followWhileItHasJob(
  context: Context,
  race: RaceRecord,
  run: RunRecord,
  sink: LogSink,
  tell: (changed: RunRecord) => void,
): Promise<void> {
  const over = new AbortController();
  const inner = context.alsoStoppedBy(over.signal);
  const hasLeft = (current: RaceRecord): boolean => winnerOr(context.ledger, current).id !== run.id;
  // With a limit, a keeper's fault does not end the wait: the job goes on without one.
  const polling = { pauseMs: LOOK_MS, timeoutMs: Number.POSITIVE_INFINITY };
  const steps = [follow(inner, run, sink, tell), waitFor(inner, race, hasLeft, polling)];
  for (const outcome of await Promise.allSettled(steps.map((step) => step.finally(() => over.abort()))))
    if (outcome.status === 'rejected' && !isKind(outcome.reason, 'interrupted')) throw outcome.reason;
  throwIfInterrupted(context.signal);
}
