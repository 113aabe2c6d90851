import { isSetback } from '../../errors.ts';
import { handoffsToStage, WORK } from '../../model/handoff.ts';
import { asRun, type HeldRecord, type JobRecord, type RunRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import type { Status } from '../../model/status.ts';
import { taskCount } from '../../model/sweep.ts';
import { firstUnsent } from '../../model/tasks.ts';
import { keepsFiles } from '../../model/workspace.ts';
import { countOf } from '../../text/format.ts';
import { heldDetail, linkChain, mustBeHeld, stagingDetail, waitsOf } from '../chain.ts';
import type { Context } from '../context.ts';
import { refreshed } from '../current.ts';
import { clusterForHandoffs } from '../handoff/link.ts';
import { whileAttached } from '../keeper/attached.ts';
import { type Provisions, takeFingerprint } from '../keeper/fingerprint.ts';
import { keepRequest } from '../kept-request.ts';
import { deliver } from './deliver.ts';
import { handOver } from './hand-over.ts';

const STAY_ON =
  'A background process does that. If it stops, as when this machine goes off, the next sortie command starts another.';

export type Bind = (record: JobRecord) => void;

/** Adds a record to the ledger, and does `send` before any other process may settle it. */
export function enroll<T>(
  context: Context,
  record: JobRecord,
  secrets: Secrets[],
  bind: Bind,
  send: () => Promise<T>,
): Promise<T> {
  return context.lock('send', record.id).hold(async () => {
    bind(record);
    context.ledger.add(record);
    // Before it is sent, so that a job whose sender is killed has a keeper too.
    await context.briefKeeper([record], secrets);
    return send();
  });
}

/** Records a frozen job, and gives it to its cluster, or holds it until the jobs before it have ended. */
export async function admitRun(context: Context, frozen: Submission, secrets: Secrets, bind: Bind): Promise<JobRecord> {
  const waits = waitsOf(context, frozen.spec);
  // As late as can be: a scheduler soon forgets a job that has ended.
  for (const { record } of waits) await refreshed(context, record);
  const linked = { ...frozen, ...(await linkChain(context, frozen, waits)) };
  const job = {
    ...linked,
    cluster: clusterForHandoffs(context.ledger, linked),
    ...((frozen.spec.autoPull || !keepsFiles(frozen.cluster)) && { fetchesInBackground: true }),
  };
  if (job.cluster !== frozen.cluster)
    context.note("The tasks mount the earlier job's volume, so they all run on one node.");
  const { scheduler } = await context.backend(job.cluster);
  const { text } = scheduler.plan(job);
  if (job.handoffs?.some(({ into, inPlace }) => into === WORK || !inPlace))
    await (await import('../handoff/index.ts')).checkHandoffs(context, job);
  if (mustBeHeld(job)) {
    await scheduler.hold?.(job, context.watcher);
    const detail =
      heldDetail(context.ledger, job) ?? (handoffsToStage(job).length ? stagingDetail(context.ledger, job) : undefined);
    const status: Status = { state: 'queued', attempt: 1, waitReason: 'dependency', detail };
    const held: HeldRecord = { ...job, kind: 'held', status, fingerprint: takeFingerprint(context, [secrets]) };
    keepRequest(context, held, text);
    await enroll(context, held, [secrets], bind, async () => {});
    context.note(`${held.id}: ${detail ?? 'This machine sends it.'} ${STAY_ON}`);
    return held;
  }
  // The rest of a sweep finds its secrets in the sweep's folder.
  const fingerprint = job.spec.sweep && scheduler.sendRest && takeFingerprint(context, []);
  const run = asRun({ ...job, status: { state: 'submitting', attempt: 1 }, fingerprint });
  return whileAttached(context, run, async () => {
    const sent = await enroll(context, run, [{}], bind, () => deliver(context, run, secrets));
    await leaveRestToKeeper(context, sent);
    if (!job.spec.autoPull) return handOver(context, sent);
    // The keeper follows the job, and so also sends a folder that only a running pod can take.
    if (context.options.detached && scheduler.stillNeedsClient?.(sent))
      context.note(`This machine must be on when the job starts, to send its folder. ${STAY_ON}`);
    return sent;
  });
}

/** Sends a held job whose turn has come. If its cluster is out of reach, it stays held. */
export async function sendHeld({ context, secrets }: Provisions, held: HeldRecord): Promise<void> {
  const { ledger } = context;
  await (await context.backend(held.cluster)).connection.connect(context.signal);
  const mustStage = handoffsToStage(held).length > 0 && !held.staged?.uses;
  if (mustStage && !(await (await import('../handoff/held.ts')).stageHeld(context, held))) return;
  await context.lock('send', held.id).hold(async () => {
    // Another keeper may have sent it, and only the holder of this lock makes it due.
    if (ledger.reread(held).kind !== 'held') return;
    const run = await ledger.apply(held, { type: 'due' });
    if (run.status.state !== 'submitting') return;
    try {
      await handOver(context, await deliver(context, run as RunRecord, secrets, held.status));
    } catch (error) {
      // `deliver` has recorded its own failures.
      if (!isSetback(error) || ledger.reread(held).kind === 'held') throw error;
    }
  }, context.signal);
}

async function leaveRestToKeeper(context: Context, sent: RunRecord): Promise<void> {
  const unsent = firstUnsent(sent);
  if (unsent === undefined) return;
  const why = sent.placement?.unsentBecause;
  const rest = countOf(taskCount(sent.spec) - unsent, 'task');
  context.note(
    `${sent.cluster.name} has taken ${countOf(unsent, 'task')} so far${why ? `: ${why}` : '.'}\nThis machine must be on to send the other ${rest} as there is room. ${STAY_ON}`,
  );
  await context.briefKeeper([sent], [{}]);
}
