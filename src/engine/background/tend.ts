import { isKind, SortieError } from '../../errors.ts';
import type { JobRecord } from '../../model/record.ts';
import type { Secrets } from '../../model/spec.ts';
import { isFinal, type Status } from '../../model/status.ts';
import { openSentTasks } from '../../model/tasks.ts';
import { needsSending } from '../../model/tending.ts';
import { withLock } from '../../system/lock.ts';
import { sleep } from '../../system/time.ts';
import { brokenPromise, heldDetail, predecessorsOf } from '../chain.ts';
import type { Context } from '../context.ts';
import { deliver } from '../deliver.ts';
import { handOver } from '../hand-over.ts';
import { senderLock } from '../locks.ts';
import { refresh } from '../refresh.ts';
import { advance } from '../transitions.ts';
import { type Provisions, recoverProvisions } from './fingerprint.ts';
import type { Summons } from './summon.ts';

const TICK_MS = 500;
/** A cluster that is out of reach, or full, is tried again no sooner than this, or than its interval. */
const RETRY_MS = 2000;

/** Sends a held job when its turn comes, and the rest of a sweep as its scheduler makes room. */
export async function tend(context: Context, start: JobRecord, summons: Summons): Promise<void> {
  const { ledger } = context;
  const retryMs = Math.max(RETRY_MS, start.cluster.pollSeconds * 1000);
  let provisions: Provisions | undefined = summons.secrets && { context, secrets: summons.secrets.pop() ?? {} };
  let openAtLastOffer = Number.POSITIVE_INFINITY;
  for (
    let record = ledger.related(start, start);
    record && needsSending(record);
    record = ledger.related(start, start)
  ) {
    try {
      provisions ??= await recoverOrSayWhy(context, record, summons);
      // The next command tries again, with its own environment.
      if (!provisions) return;
      if (record.isHeld) {
        if (await sendWhenDue(provisions.context, record, provisions.secrets)) continue;
        await sleep(TICK_MS);
        continue;
      }
      await refresh(context, [record], 'interval');
      const open = openSentTasks(ledger.reread(record));
      // Until a task has ended, the answer would be the same.
      if (open === 0 || open < openAtLastOffer)
        openAtLastOffer = openSentTasks(await offerRest(provisions.context, ledger.reread(record)));
    } catch (error) {
      if (!(error instanceof SortieError)) throw error;
      await ledger.update(record, ({ status }) => (isFinal(status.state) ? {} : { staleBecause: error.message }));
      // The next command may have the ssh agent or the login that this one lacked.
      if (!summons.secrets && isKind(error, 'login', 'usage')) return;
    }
    await sleep(retryMs);
  }
}

async function recoverOrSayWhy(context: Context, record: JobRecord, summons: Summons): Promise<Provisions | undefined> {
  const { cluster, spec, isHeld } = record;
  // The rest of a sweep finds its secrets in the sweep's folder.
  const target = { cluster, spec: isHeld ? spec : { ...spec, secretNames: [] } };
  const recovered = await recoverProvisions(context, record, target, summons);
  if ('secrets' in recovered) return recovered;
  if (isHeld && (await failIfBroken(context, record))) return undefined;
  const detail = `It stays held. ${recovered.needs} Or cancel it, and submit it again.`;
  await (isHeld
    ? changeIfHeld(context, record, ({ status }) => ({ status: { ...status, detail } }))
    : context.ledger.update(record, ({ placement }) => ({
        placement: placement && { ...placement, unsentBecause: recovered.needs },
      })));
  return undefined;
}

function changeIfHeld(
  { ledger }: Context,
  held: JobRecord,
  change: (current: JobRecord) => Partial<JobRecord>,
): Promise<JobRecord> {
  return ledger.update(held, (current) => (current.isHeld && !isFinal(current.status.state) ? change(current) : {}));
}

/** Ends a held job if one that had to succeed has not, and gives whether it did. */
async function failIfBroken(context: Context, held: JobRecord): Promise<boolean> {
  const broken = brokenPromise(context.ledger, held);
  if (broken) await changeIfHeld(context, held, (current) => ({ ...advance(current, broken), removed: true }));
  return broken !== undefined;
}

async function offerRest(context: Context, sweep: JobRecord): Promise<JobRecord> {
  const placement = await (await context.backend(sweep.cluster)).scheduler.sendRest?.(sweep, context.signal);
  return context.ledger.update(sweep, (current) => ({ placement: placement ?? current.placement }));
}

/** Gives whether the job is no longer held. */
async function sendWhenDue(context: Context, held: JobRecord, secrets: Secrets): Promise<boolean> {
  const { ledger } = context;
  await refresh(
    context,
    predecessorsOf(ledger, held).flatMap(({ record }) => record ?? []),
    'interval',
  );
  // In this order, as a job that fails between the two readings must not pass for one whose end releases this one.
  const detail = heldDetail(ledger, held);
  if (await failIfBroken(context, held)) return true;
  if (detail) {
    if (detail !== held.status.detail)
      await changeIfHeld(context, held, ({ status }) => ({ status: { ...status, detail } }));
    return false;
  }

  const backend = await context.backend(held.cluster);
  await backend.connection.connect(context.signal);
  return withLock(senderLock(context, held), async () => {
    try {
      const status: Status = { state: 'submitting', attempt: 1 };
      let isOurs = false;
      const record = await changeIfHeld(context, held, () => {
        isOurs = true;
        return { isHeld: undefined, staleBecause: undefined, status };
      });
      const heldAgain = { isHeld: true, status: held.status };
      if (isOurs) await handOver(context, backend, await deliver(context, backend, record, secrets, heldAgain));
    } catch (error) {
      // `deliver` has recorded its own failures.
      if (!(error instanceof SortieError) || ledger.reread(held).isHeld) throw error;
    }
    return true;
  });
}
