import { type Backend, UnclearRefusal, Unconfirmed } from '../backends/backend.ts';
import { isKind, messageOf, SortieError } from '../errors.ts';
import { publicId } from '../model/race.ts';
import type { JobRecord } from '../model/record.ts';
import type { Placement } from '../model/run.ts';
import type { Secrets } from '../model/spec.ts';
import { interrupted, sleep } from '../system/time.ts';
import type { Context } from './context.ts';
import { keepRequest } from './kept-request.ts';
import { advance, neverRan, strayDeadline } from './transitions.ts';

const MOST_SENDS = 3;
/** A busy controller may still hold the request, so one empty answer proves nothing. */
const LOOKS_BEFORE_RESENDING = 3;
const LOOK_PAUSE_MS = 1000;
const GIVE_UP_MS = 60_000;

/**
 * Sends a job that is in the ledger, and records the outcome. After a lost reply it looks before it sends again.
 * If the cluster was not reached, `ifUnreached` is recorded in place of a failure.
 */
export async function deliver(
  context: Context,
  backend: Backend,
  record: JobRecord,
  secrets: Secrets,
  ifUnreached?: Partial<JobRecord>,
): Promise<JobRecord> {
  keepRequest(context, record, backend.scheduler.plan(record).text);
  let doubt: Unconfirmed | undefined;
  const accept = async (placement: Placement): Promise<JobRecord> => {
    const recording = context.ledger.update(record, (current) => ({
      ...advance(current, { state: 'queued', attempt: 1 }),
      placement: placement.arrays ? placement : (current.placement ?? placement),
      staleBecause: undefined,
      ...(doubt && { straysUntil: strayDeadline() }),
    }));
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

  if (ifUnreached && !doubt && isKind(failure, 'unreachable', 'login')) {
    await context.ledger.update(record, ({ cancelRequested }) => (cancelRequested ? {} : ifUnreached));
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
  const mayLeaveStrays = doubt || isMishap || failure instanceof UnclearRefusal || isKind(failure, 'login');
  await context.ledger.update(record, (current) => ({
    ...neverRan(
      { ...current, cancelRequested: current.cancelRequested || isKind(failure, 'interrupted') },
      messageOf(failure),
    ),
    ...(mayLeaveStrays && { straysUntil: strayDeadline() }),
  }));
  throw failure instanceof Unconfirmed
    ? new SortieError('cluster', failure.message, 'The job did not run. Try again.')
    : failure;
}

/** Gives the job's placement, or `undefined` once the scheduler has several times not known it. */
async function search(
  context: Context,
  backend: Backend,
  record: JobRecord,
  doubt: Unconfirmed,
): Promise<Placement | undefined> {
  const deadline = performance.now() + GIVE_UP_MS;
  try {
    if (context.signal?.aborted) throw interrupted();
    context.note(`${doubt.message}\nLooking whether the job was accepted all the same.`);
    for (let empty = 0; empty < LOOKS_BEFORE_RESENDING; await sleep(LOOK_PAUSE_MS, context.signal)) {
      const [seen] = await backend.scheduler.observe([record], context.signal).catch((error) => {
        if (isKind(error, 'unreachable', 'cluster')) return [];
        throw error;
      });
      if (seen?.placement) return seen.placement;
      if (seen?.absent) empty++;
      else if (performance.now() > deadline) throw doubt;
    }
    return undefined;
  } catch (error) {
    throw error instanceof SortieError ? unknownOutcome(record, error) : error;
  }
}

function unknownOutcome(record: JobRecord, cause: SortieError): SortieError {
  const id = publicId(record);
  const message = `${cause.message}\nIt is not known yet whether ${id} was accepted. It will run once at most.`;
  return new SortieError(cause.kind, message, `\`sortie status ${id}\` will tell.`);
}
