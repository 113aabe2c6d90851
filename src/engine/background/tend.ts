import { readSecretsAgain } from '../../config/index.ts';
import { isKind, SortieError } from '../../job/errors.ts';
import type { JobRecord } from '../../job/record.ts';
import type { Secrets } from '../../job/spec.ts';
import { isFinal, type Status } from '../../job/status.ts';
import { openSentTasks } from '../../job/tasks.ts';
import { needsTending } from '../../job/tending.ts';
import { withLock } from '../../system/lock.ts';
import { sleep } from '../../system/time.ts';
import { brokenPromise, heldDetail, predecessorsOf } from '../chain.ts';
import type { Context } from '../context.ts';
import { deliver } from '../deliver.ts';
import { handOver } from '../hand-over.ts';
import { senderLock } from '../locks.ts';
import { refresh } from '../refresh.ts';
import { advance } from '../transitions.ts';

const TICK_MS = 500;
/** A cluster that is out of reach, or full, is tried again no sooner than this, or than its interval. */
const RETRY_MS = 2000;

/** Sends a held job when its turn comes, and the rest of a sweep as its scheduler makes room. */
export async function tend(context: Context, start: JobRecord, known: Secrets | undefined): Promise<void> {
  const { ledger } = context;
  const secrets = known ?? (start.isHeld ? await secretsAfresh(context, start) : {});
  // The next command tries again, with its own environment.
  if (!secrets) return;
  const retryMs = Math.max(RETRY_MS, start.cluster.pollSeconds * 1000);
  let openAtLastOffer = Number.POSITIVE_INFINITY;
  for (
    let record = ledger.related(start, start);
    record && needsTending(record);
    record = ledger.related(start, start)
  ) {
    try {
      if (record.isHeld) {
        if (await sendWhenDue(context, record, secrets)) continue;
        await sleep(TICK_MS);
        continue;
      }
      await refresh(context, [record], 'interval');
      const open = openSentTasks(ledger.reread(record));
      // Until a task has ended, the answer would be the same.
      if (open === 0 || open < openAtLastOffer)
        openAtLastOffer = openSentTasks(await offerRest(context, ledger.reread(record)));
    } catch (error) {
      if (!(error instanceof SortieError)) throw error;
      await ledger.update(record, ({ status }) => (isFinal(status.state) ? {} : { staleBecause: error.message }));
    }
    await sleep(retryMs);
  }
}

async function secretsAfresh({ ledger, env }: Context, held: JobRecord): Promise<Secrets | undefined> {
  try {
    return readSecretsAgain(held.spec, { project: held.project, env });
  } catch (error) {
    if (!isKind(error, 'usage')) throw error;
    const detail = `It stays held until a sortie command is run that has its secrets. ${error.message}`;
    await ledger.update(held, ({ isHeld, status }) =>
      isHeld && !isFinal(status.state) ? { status: { ...status, detail } } : {},
    );
    return undefined;
  }
}

async function offerRest(context: Context, sweep: JobRecord): Promise<JobRecord> {
  const placement = await (await context.backend(sweep.cluster)).sendRest?.(sweep, context.signal);
  return context.ledger.update(sweep, (current) => ({ placement: placement ?? current.placement }));
}

/** Gives whether the job is no longer held. */
async function sendWhenDue(context: Context, held: JobRecord, secrets: Secrets): Promise<boolean> {
  const { ledger } = context;
  const change = (make: (current: JobRecord) => Partial<JobRecord>) =>
    ledger.update(held, (current) => (current.isHeld && !isFinal(current.status.state) ? make(current) : {}));
  await refresh(
    context,
    predecessorsOf(ledger, held).flatMap(({ record }) => record ?? []),
    'interval',
  );
  const broken = brokenPromise(ledger, held);
  if (broken) return Boolean(await change((current) => ({ ...advance(current, broken), removed: true })));
  const detail = heldDetail(ledger, held);
  if (detail) {
    if (detail !== held.status.detail) await change(({ status }) => ({ status: { ...status, detail } }));
    return false;
  }

  const backend = await context.backend(held.cluster);
  await backend.connect(context.signal);
  return withLock(senderLock(context, held), async () => {
    try {
      const status: Status = { state: 'submitting', attempt: 1 };
      let isOurs = false;
      const record = await change(() => {
        isOurs = true;
        return { isHeld: undefined, staleBecause: undefined, status };
      });
      if (isOurs) await handOver(context, backend, await deliver(context, backend, record, secrets));
    } catch (error) {
      // `deliver` has recorded its own failures.
      if (!(error instanceof SortieError)) throw error;
    }
    return true;
  });
}
