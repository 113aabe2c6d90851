import { isKind, isSetback, messageOf, SortieError, systemCode } from '../../errors.ts';
import type { HeldRecord, RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { openSentTasks } from '../../model/tasks.ts';
import { backoff, interrupted } from '../../system/time.ts';
import { sendHeld } from '../admit/run.ts';
import type { Context } from '../context.ts';
import { stagedOrigins } from '../handoff/origins.ts';
import type { Provisions } from '../keeper/fingerprint.ts';
import { followAndFetch, releaseIfDownloaded } from '../results/fetch.ts';
import { performForSpread } from '../spread/perform.ts';
import type { Action } from './action.ts';
import { sendCancels } from './cancel.ts';
import type { KeptJob } from './kept-job.ts';
import { performForRace } from './perform-race.ts';

/** A cluster that is out of reach, or full, is tried again no sooner than this, or than its interval. */
const RETRY_MS = 2000;
/** With the pauses between them, about as long as a pod holds its outputs. */
const MOST_FAILURES_AFTER_THE_END = 15;
/** How long an entrant that is out of reach is tried, once its race is decided or cancelled. */
const LINGER_MS = 600_000;

/** Carries out one action. `context` is stopped if `next` no longer asks for an action that would go on for long. */
export async function perform(context: Context, job: KeptJob, action: Action): Promise<unknown> {
  switch (action.type) {
    case 'recover':
      return orStale(job, () => job.provide());
    case 'send':
      return orStale(job, () => send(job));
    case 'unstage':
      return orStale(job, () => unstage(job));
    case 'send-rest':
      return orStale(job, () => sendRest(job));
    case 'fetch':
      return fetch(context, job);
    case 'withdraw':
    case 'cancel':
      return sendCancels(context, [action.run]);
    case 'linger':
      await context.clock.sleep(LINGER_MS, context.signal);
      return job.left.abort();
    default:
      return (job.record.kind === 'spread' ? performForSpread : performForRace)(context, job, action);
  }
}

async function orStale(job: KeptJob, work: () => Promise<unknown>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (!isSetback(error)) throw error;
    job.context.note(error.message);
    await job.context.ledger.apply(job.record, { type: 'stale', because: error.message });
    if (!leavesForLogin(job, error)) await pause(job);
  }
}

/** The next command may have the ssh agent, the login or the PATH that the one which briefed the keeper lacked. */
function leavesForLogin({ memory, left }: KeptJob, error: unknown): boolean {
  if (!memory.isOriginal && isKind(error, 'login', 'usage')) left.abort();
  return left.signal.aborted;
}

function pause({ context, record }: KeptJob): Promise<void> {
  return context.clock.sleep(Math.max(RETRY_MS, record.cluster.pollSeconds * 1000), context.signal);
}

async function send(job: KeptJob): Promise<void> {
  const held = job.record as HeldRecord;
  await sendHeld((await job.provide()) as Provisions, held);
  // A cluster may have kept an earlier job's volume only for this job's sake.
  const { context } = job;
  for (const { run } of stagedOrigins(context.ledger, held))
    await releaseIfDownloaded(context, await context.backend(run.cluster), run);
}

async function unstage({ context, record }: KeptJob): Promise<void> {
  await (await import('../handoff/index.ts')).discardHandoffs(context, record);
  await context.ledger.apply(record, { type: 'unstaged' });
}

async function sendRest(job: KeptJob): Promise<void> {
  const { context } = (await job.provide()) as Provisions;
  const sweep = job.record as RunRecord;
  const placement = await (await context.backend(sweep.cluster)).scheduler.sendRest?.(sweep, context.signal);
  if (placement)
    job.memory.openAtLastOffer = openSentTasks(await context.ledger.apply(sweep, { type: 'rest-offered', placement }));
  await pause(job);
}

/** Follows a job, and downloads its log and files as it ends. */
async function fetch(context: Context, job: KeptJob): Promise<void> {
  const { ledger, clock, signal } = context;
  const run = job.record as RunRecord;
  try {
    if (!job.memory.isOriginal) await (await context.backend(run.cluster)).connection.connect(signal);
    await context.lock('fetch', run.id).hold(async () => {
      // A command may have attached before it could see this lock.
      if (context.lock('attached', run.id).holder()) throw interrupted();
      await followAndFetch(context, ledger.reread(run), {});
    }, signal);
  } catch (error) {
    if (isKind(error, 'interrupted') || !(error instanceof SortieError || systemCode(error))) throw error;
    context.note(messageOf(error));
    if (leavesForLogin(job, error)) return;
    if (++job.memory.failedFetches < MOST_FAILURES_AFTER_THE_END || !isFinal(ledger.reread(run).status.state))
      return clock.sleep(backoff(job.memory.failedFetches - 1, 1000, 60_000), signal);
  }
  // What did not come now is left to `wait` and `pull`, which can say why.
  if (!signal?.aborted) await ledger.apply(run, { type: 'background-fetch', isWanted: false });
}
