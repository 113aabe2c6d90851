import { type Backend, UnclearRefusal, Unconfirmed } from '../../backends/backend.ts';
import { isKind, messageOf, SortieError } from '../../errors.ts';
import { publicId } from '../../model/race.ts';
import type { RunRecord } from '../../model/record.ts';
import type { Placement } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import type { Status } from '../../model/status.ts';
import { interrupted } from '../../system/time.ts';
import type { Context } from '../context.ts';
import { keepRequest } from '../kept-request.ts';

const MOST_SENDS = 3;
/** A busy controller may still hold the request, so one empty answer proves nothing. */
const LOOKS_BEFORE_RESENDING = 3;
const LOOK_PAUSE_MS = 1000;
const GIVE_UP_MS = 60_000;

/**
 * Sends a job that is in the ledger, and records the outcome. After a lost reply it looks before it sends again.
 * If the cluster was not reached, or the keeper was stopped, a job that was held is held again, with the status `heldAs`.
 */
export async function deliver(
  context: Context,
  record: RunRecord,
  secrets: Secrets,
  heldAs?: Status,
): Promise<RunRecord> {
  const backend = await context.backend(record.cluster);
  keepRequest(context, record, backend.scheduler.plan(record).text);
  let doubt: Unconfirmed | undefined;
  const accept = async (placement: Placement): Promise<RunRecord> => {
    const recording = context.ledger.apply(record, { type: 'accepted', placement, wasInDoubt: doubt !== undefined });
    const accepted = await recording.catch((error) => {
      const cause = `${record.cluster.name} has accepted ${publicId(record)}, but this machine could not note that`;
      throw new SortieError('storage', `${cause}: ${messageOf(error)}`, 'Free some space, and see: sortie ls');
    });
    // Another process cancelled it while it was on its way.
    if (accepted.removed && accepted.cancelRequested) await backend.scheduler.cancel([accepted]);
    return accepted;
  };

  let failure: unknown;
  for (let sends = 0; sends < MOST_SENDS; sends++) {
    let placement: Placement | undefined;
    try {
      placement = await backend.scheduler.submit(record, secrets, context.watcher);
    } catch (error) {
      failure = error;
      if (!(error instanceof Unconfirmed)) break;
      doubt = error;
      // If this process slept, another may have seen the job through, and the cluster may have forgotten it.
      placement = (await search(context, backend, record, error)) ?? context.ledger.reread(record).placement;
    }
    if (placement) return accept(placement);
  }

  if (heldAs && !doubt && isKind(failure, 'unreachable', 'login', 'interrupted')) {
    await context.ledger.apply(record, { type: 'held-again', status: heldAs });
    throw failure;
  }
  // A failure of this machine, such as a full disk, can come at any step: also after the scheduler has said yes.
  const isMishap = !(failure instanceof SortieError) || failure.kind === 'storage';
  // Whatever a wrapper or a late request does now, withdrawing makes "it never ran" true.
  if (doubt || isMishap || isKind(failure, 'rejected', 'cluster')) {
    const started = await backend.scheduler.withdraw(record).catch(() => {
      if (doubt) throw unknownOutcome(record, doubt);
      if (isMishap) throw unknownOutcome(record, new SortieError('storage', messageOf(failure)));
    });
    if (started) return accept(started);
  }
  // A login that ran out half-way leaves objects that only a later query can delete.
  const mayLeaveStrays = Boolean(doubt) || isMishap || failure instanceof UnclearRefusal || isKind(failure, 'login');
  const isCancelled = isKind(failure, 'interrupted');
  await context.ledger.apply(record, { type: 'never-ran', detail: messageOf(failure), isCancelled, mayLeaveStrays });
  throw failure instanceof Unconfirmed
    ? new SortieError('cluster', failure.message, 'The job did not run. Try again.')
    : failure;
}

/** Gives the job's placement, or `undefined` once the scheduler has several times not known it. */
async function search(
  context: Context,
  backend: Backend,
  record: RunRecord,
  doubt: Unconfirmed,
): Promise<Placement | undefined> {
  const deadline = context.clock.elapsed() + GIVE_UP_MS;
  try {
    if (context.signal?.aborted) throw interrupted();
    context.note(`${doubt.message}\nLooking whether the job was accepted all the same.`);
    for (let empty = 0; empty < LOOKS_BEFORE_RESENDING; await context.clock.sleep(LOOK_PAUSE_MS, context.signal)) {
      const [seen] = await backend.scheduler.observe([record], context.signal).catch((error) => {
        if (isKind(error, 'unreachable', 'cluster')) return [];
        throw error;
      });
      if (seen?.placement) return seen.placement;
      if (seen?.absent) empty++;
      else if (context.clock.elapsed() > deadline) throw doubt;
    }
    return undefined;
  } catch (error) {
    throw error instanceof SortieError ? unknownOutcome(record, error) : error;
  }
}

function unknownOutcome(record: RunRecord, cause: SortieError): SortieError {
  const id = publicId(record);
  const message = `${cause.message}\nIt is not known yet whether ${id} was accepted. It will run once at most.`;
  return new SortieError(cause.kind, message, `\`sortie status ${id}\` will tell.`);
}
