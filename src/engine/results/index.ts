import type { LedgerRecord } from '../../model/pipeline.ts';
import { type Context, type Options, withContext } from '../context.ts';
import { type Job, toJob } from '../job.ts';
import { describe } from '../pipeline/describe.ts';
import { pullSteps, stepLogs, waitForSteps } from '../pipeline/results.ts';
import { pullSpread, spreadLogs, waitForSpread } from '../spread/verbs.ts';
import type { Listeners, Pulled } from './fetch.ts';
import { type LogsRequest, logsOf } from './logs.ts';
import { type PullRequest, pullJob } from './pull.ts';
import { waitForJob } from './wait.ts';

export interface WaitOptions extends Options, Listeners {}
export interface LogsOptions extends Options, LogsRequest {}
export interface PullOptions extends Options, PullRequest {}

/** Waits until a job is over, through any outage, and downloads its log and outputs. */
export function wait(id: string | undefined, options: WaitOptions = {}): Promise<Job> {
  return withContext(options, (context) => waitForAny(context, context.findWhole(id), options));
}

/** Gives a job's log from its start. It writes nothing into the project. */
export function logs(id: string | undefined, options: LogsOptions): Promise<Job> {
  return withContext(options, (context) => logsOfAny(context, context.findWhole(id), options));
}

/** Fetches a job's log and outputs, also while it runs. It resumes, and skips what is already downloaded. */
export function pull(id: string | undefined, options: PullOptions = {}): Promise<Pulled> {
  return withContext(options, (context) => pullAny(context, context.findWhole(id), options));
}

async function waitForAny(context: Context, found: LedgerRecord, listeners: Listeners): Promise<Job> {
  if (found.kind === 'pipeline') {
    await waitForSteps(context, found, listeners, waitForAny);
    return describe(context.ledger, found);
  }
  if (found.kind !== 'spread') return toJob(context.ledger, await waitForJob(context, found, listeners));
  await waitForSpread(context, found, listeners);
  return toJob(context.ledger, context.ledger.reread(found));
}

async function logsOfAny(context: Context, found: LedgerRecord, request: LogsRequest): Promise<Job> {
  if (found.kind === 'pipeline') {
    await stepLogs(context, found, request, logsOfAny);
    return describe(context.ledger, found);
  }
  if (found.kind !== 'spread') return logsOf(context, found, request);
  await spreadLogs(context, found, request);
  return toJob(context.ledger, context.ledger.reread(found));
}

function pullAny(context: Context, found: LedgerRecord, request: PullRequest): Promise<Pulled> {
  if (found.kind === 'pipeline') return pullSteps(context, found, request, pullAny);
  return found.kind === 'spread' ? pullSpread(context, found, request) : pullJob(context, found, request);
}
