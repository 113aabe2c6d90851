import type { Backend } from '../backends/backend.ts';
import { countOf } from '../job/format.ts';
import type { JobRecord, Submission } from '../job/record.ts';
import type { Secrets } from '../job/spec.ts';
import { taskCount } from '../job/sweep.ts';
import { firstUnsent } from '../job/tasks.ts';
import { withLock } from '../system/lock.ts';
import { summonKeeper } from './background/summon.ts';
import { heldDetail, linkChain, mustBeHeld } from './chain.ts';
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
  // As late as can be: a scheduler soon forgets a job that has ended.
  for (const { job } of frozen.spec.after ?? []) await refreshed(context, context.find(job));
  const job = { ...frozen, ...(await linkChain(context, frozen)) };
  const { text } = backend.plan(job);
  const isHeld = mustBeHeld(job);
  const record: JobRecord = isHeld
    ? { ...job, isHeld, status: { state: 'queued', attempt: 1, detail: heldDetail(context.ledger, job) } }
    : { ...job, status: { state: 'submitting', attempt: 1 } };
  const sent = await withLock(senderLock(context, record), async () => {
    bind(record);
    context.ledger.add(record);
    if (!isHeld) return deliver(context, backend, record, secrets);
    keepRequest(context, record, text);
    summonKeeper(context, record, [secrets]);
    context.note(`${record.id}: ${record.status.detail ?? 'This machine sends it.'} ${STAY_ON}`);
    return record;
  });
  if (isHeld) return sent;
  const unsent = firstUnsent(sent);
  if (unsent !== undefined) {
    const why = sent.placement?.unsentBecause;
    const rest = countOf(taskCount(sent.spec) - unsent, 'task');
    context.note(
      `${sent.cluster.name} has taken ${countOf(unsent, 'task')} so far${why ? `: ${why}` : '.'}\nThis machine must be on to send the other ${rest} as there is room. ${STAY_ON}`,
    );
    summonKeeper(context, sent);
  }
  return handOver(context, backend, sent);
}
