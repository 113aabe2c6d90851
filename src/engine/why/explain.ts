import { isSetback } from '../../errors.ts';
import type { Diagnosis, Outlook, Position } from '../../model/diagnosis.ts';
import { isRun, type JobRecord, taskRecords } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { isSweep, tasksWhere } from '../../model/tasks.ts';
import type { Context } from '../context.ts';
import { withDeadline } from '../deadline.ts';
import { type Job, toJob } from '../job.ts';
import { accountOf } from './account.ts';
import { logTail } from './log-tail.ts';
import { missingFiles } from './missing-files.ts';

/** The state and its cause are known by then, and should not wait long for the rest. */
const DETAILS_SECONDS = 15;
const LOG_LINES = 10;

/** Why a job is in its state. All text is for people. */
export interface Explanation {
  job: Job;
  /** While the job waits, this is its `detail`, if it has one. */
  cause: string;
  /** `null` for a job that runs, succeeded or was cancelled. */
  waitingHelps: Outlook | null;
  position: Position | null;
  /** The scheduler's own guess, in ISO 8601. */
  estimatedStart: string | null;
  facts: string[];
  /** What to change. */
  advice: string[];
  /** The last lines of a failed job's log. */
  logTail: string[];
  /** For a race with no winner yet: each entrant that is still in it, as if it were a job of its own. */
  entrants: ({ name: string } & Explanation)[];
}

/** For one record as it stands, so refresh it first. If the cluster does not answer, the explanation says so. */
export async function explain(context: Context, record: JobRecord): Promise<Explanation> {
  const { cluster, status, staleBecause } = record;
  const { meaning, advice } = accountOf(record);
  const known: Explanation = {
    job: toJob(context.ledger, record),
    cause: status.detail ?? meaning,
    waitingHelps: null,
    position: null,
    estimatedStart: null,
    facts: [],
    advice,
    logTail: [],
    entrants: [],
  };
  if (staleBecause !== undefined) {
    return {
      ...known,
      cause: staleBecause,
      waitingHelps: 'unknown',
      facts: [`It was ${status.state} when ${cluster.name} last answered, and may have moved on since.`],
      advice: [`See what is wrong: sortie check ${cluster.name}`],
    };
  }
  if (record.cancelRequested && !isFinal(status.state)) return { ...known, facts: ['It has been told to stop.'] };
  if (status.state === 'submitting' || !isRun(record)) return { ...known, waitingHelps: 'yes' };
  if (status.state === 'queued' || status.state === 'starting') return explainWait(context, record, known);
  if (status.state !== 'failed' && status.state !== 'lost') return known;

  const [task] = isSweep(record) && status.startedAt ? tasksWhere(record, ({ state }) => state === status.state) : [];
  if (task !== undefined) {
    const first = await explain(context, taskRecords(record)(task));
    const again = `Run those that did not succeed again: sortie rerun ${record.id} --failed`;
    const resume = `Go on with all that did not succeed, each from its folder: sortie resume ${record.id}`;
    return {
      ...first,
      job: known.job,
      cause: `${status.detail} The first is task ${task}. ${first.cause}`,
      advice: [...first.advice, status.reason === 'timeout' ? resume : again],
    };
  }
  const failed: Explanation = { ...known, waitingHelps: 'no' };
  // The scheduler's words for a refusal are the cause. For other failures they only add to it.
  if (status.reason !== 'rejected') {
    const cause = status.state === 'lost' ? known.cause : [meaning, status.detail].filter(Boolean).join(' ');
    return withDetails(context, record, { ...failed, cause }, async (inner) => {
      const log = status.startedAt ? await logTail(inner, record) : [];
      const missing = missingFiles(record, log);
      return { logTail: log.slice(-LOG_LINES), facts: missing.facts, advice: [...missing.advice, ...advice] };
    });
  }
  return withDetails(context, record, failed, async (inner) => {
    const { facts, advice } = await diagnose(inner, record);
    return { facts, advice: advice.length ? advice : ['Put that right, and submit it again.'] };
  });
}

function explainWait(context: Context, record: JobRecord, known: Explanation): Promise<Explanation> {
  return withDetails(context, record, { ...known, waitingHelps: 'unknown' }, async (inner) => {
    const { outlook, facts, advice, position = null, estimatedStart = null } = await diagnose(inner, record);
    const cancel = outlook === 'no' ? [`It will not leave the queue by itself: sortie cancel ${record.id}`] : [];
    const lingers = record.status.state === 'queued' && !record.status.stuckSince && !record.entrant;
    return { waitingHelps: outlook, facts, advice: [...advice, ...(lingers ? cancel : [])], position, estimatedStart };
  });
}

async function diagnose(context: Context, record: JobRecord): Promise<Diagnosis> {
  return (await context.backend(record.cluster)).insight.diagnose(record, context.signal);
}

async function withDetails(
  context: Context,
  { cluster }: JobRecord,
  known: Explanation,
  ask: (context: Context) => Promise<Partial<Explanation>>,
): Promise<Explanation> {
  try {
    return { ...known, ...(await withDeadline(context, cluster.name, DETAILS_SECONDS, ask)) };
  } catch (error) {
    if (!isSetback(error)) throw error;
    const advice = error.kind === 'login' && error.hint ? [...known.advice, error.hint] : known.advice;
    return { ...known, facts: [...known.facts, `No more could be found out. ${error.message}`], advice };
  }
}
