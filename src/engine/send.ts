import type { Backend } from '../backends/backend.ts';
import type { JobRecord } from '../model/record.ts';
import type { Submission } from '../model/run.ts';
import type { Secrets } from '../model/spec.ts';
import { taskCount } from '../model/sweep.ts';
import { firstUnsent } from '../model/tasks.ts';
import { needsTending } from '../model/tending.ts';
import { keepsFiles } from '../model/workspace.ts';
import { withLock } from '../system/lock.ts';
import { countOf } from '../text/format.ts';
import { whileAttached } from './background/attached.ts';
import { takeFingerprint } from './background/fingerprint.ts';
import { summonKeeper } from './background/summon.ts';
import { heldDetail, linkChain, mustBeHeld, waitsOf } from './chain.ts';
import type { Context } from './context.ts';
import { deliver } from './deliver.ts';
import { handOver } from './hand-over.ts';
import { keepRequest } from './kept-request.ts';
import { senderLock } from './locks.ts';
import { refreshed } from './race/spectate.ts';

const STAY_ON =
  'A background process does that. If it stops, as when this machine goes off, the next sortie command starts another.';

export type Bind = (record: JobRecord) => void;

/** Records a frozen job, and gives it to its cluster, or holds it until the jobs before it have ended. */
export async function send(
  context: Context,
  backend: Backend,
  frozen: Submission,
  secrets: Secrets,
  bind: Bind,
): Promise<JobRecord> {
  const waits = waitsOf(context, frozen.spec);
  // As late as can be: a scheduler soon forgets a job that has ended.
  for (const { record } of waits) await refreshed(context, record);
  const job = { ...frozen, ...(await linkChain(context, frozen, waits)) };
  const { text } = backend.scheduler.plan(job);
  const isHeld = mustBeHeld(job);
  if (isHeld) await backend.scheduler.hold?.(job, context.watcher);
  const record: JobRecord = {
    ...job,
    ...(isHeld
      ? { isHeld, status: { state: 'queued', attempt: 1, detail: heldDetail(context.ledger, job) } }
      : { status: { state: 'submitting', attempt: 1 } }),
    // The rest of a sweep finds its secrets in the sweep's folder.
    ...((isHeld || (job.spec.sweep && backend.scheduler.sendRest)) && {
      fingerprint: takeFingerprint(context.env, isHeld ? [secrets] : []),
    }),
    ...((job.spec.autoPull || !keepsFiles(job.cluster)) && { fetchesInBackground: true }),
  };
  return whileAttached(context, record, async () => {
    const sent = await withLock(senderLock(context, record), async () => {
      bind(record);
      context.ledger.add(record);
      if (isHeld) keepRequest(context, record, text);
      // Before it is sent, so that a job whose sender is killed has a keeper too.
      if (needsTending(record)) summonKeeper(context, record, [isHeld ? secrets : {}]);
      if (!isHeld) return deliver(context, backend, record, secrets);
      context.note(`${record.id}: ${record.status.detail ?? 'This machine sends it.'} ${STAY_ON}`);
      return record;
    });
    if (isHeld) return sent;
    return job.spec.autoPull
      ? leaveToKeeper(context, backend, sent)
      : handOver(context, backend, await seeToTheRest(context, sent));
  });
}

/** The keeper follows the job, and so also sends a folder that only a running pod can take. */
function leaveToKeeper(context: Context, backend: Backend, sent: JobRecord): JobRecord {
  if (context.options.detached && backend.scheduler.stillNeedsClient?.(sent))
    context.note(`This machine must be on when the job starts, to send its folder. ${STAY_ON}`);
  return sent;
}

/** Gives a keeper to a sweep that its scheduler has not taken whole. */
async function seeToTheRest(context: Context, sent: JobRecord): Promise<JobRecord> {
  const unsent = firstUnsent(sent);
  if (unsent === undefined)
    return sent.fingerprint ? context.ledger.update(sent, () => ({ fingerprint: undefined })) : sent;
  const why = sent.placement?.unsentBecause;
  const rest = countOf(taskCount(sent.spec) - unsent, 'task');
  context.note(
    `${sent.cluster.name} has taken ${countOf(unsent, 'task')} so far${why ? `: ${why}` : '.'}\nThis machine must be on to send the other ${rest} as there is room. ${STAY_ON}`,
  );
  summonKeeper(context, sent, [{}]);
  return sent;
}
