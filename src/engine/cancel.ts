import { SortieError } from '../job/errors.ts';
import { countOf } from '../job/format.ts';
import type { JobRecord } from '../job/record.ts';
import { isFinal } from '../job/status.ts';
import { backoff, sleep } from '../system/time.ts';
import { type Context, groupByCluster, type Options, withContext } from './context.ts';
import { type Job, toJob } from './job.ts';
import { callOff } from './race/call-off.ts';
import { isRace } from './race/field.ts';
import { refresh, sendCancels, withdraw } from './refresh.ts';
import { bringHome, type Pulled } from './results/bring-home.ts';

/** Slurm gives a job 30 seconds between TERM and KILL by default. */
const CONFIRM_MS = 45_000;

/** Stops jobs, and waits a bounded time to see them end. A job that is already over stays as it is. */
export function cancel(ids: string[], options: Options = {}): Promise<Job[]> {
  return withContext(options, async (context) => {
    // All are looked up first, so that a slip in one id cancels none.
    const found = new Map(ids.map((id) => context.find(id)).map((record) => [record.id, record]));
    const mark = async (known: JobRecord): Promise<JobRecord> => {
      const record = isRace(known) ? await callOff(context, known) : known;
      return context.ledger.update(record, (current) => (isOver(current) ? {} : { cancelRequested: true }));
    };
    const marked = await Promise.all([...found.values()].map(mark));
    const groups = groupByCluster(marked.filter((record) => !isOver(record) && !isRace(record)));
    const outcomes = await Promise.allSettled(groups.map(({ records }) => cancelOnOneCluster(context, records)));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw withRetryHint(outcome.reason);
    return marked.map((record) => toJob(context.ledger, context.ledger.reread(record)));
  });
}

async function cancelOnOneCluster(context: Context, records: JobRecord[]): Promise<void> {
  const backend = await context.backend((records[0] as JobRecord).cluster);
  const placed: JobRecord[] = [];
  for (const record of records) placed.push(record.placement ? record : await withdraw(context, backend, record));
  await sendCancels(context, backend, placed);
  const deadline = Date.now() + CONFIRM_MS;
  for (let tries = 0; Date.now() < deadline; await sleep(backoff(tries++, 300, 4000), context.signal)) {
    await refresh(context, placed);
    if (placed.every((record) => isOver(context.ledger.reread(record)))) break;
  }
  if (backend.capabilities.keepsFiles) return;
  const onPulled = ({ files, outputDir }: Pulled): void => {
    if (files.length) context.note(`Pulled ${countOf(files.length, 'file')} to ${outputDir}.`);
  };
  // Their outputs would soon be lost, and a pod that holds them holds its GPUs too.
  for (const record of placed.map((known) => context.ledger.reread(known))) {
    if (isOver(record) && record.status.startedAt) await bringHome(context, record, { onPulled });
  }
}

function isOver({ status }: JobRecord): boolean {
  return isFinal(status.state);
}

function withRetryHint(error: unknown): unknown {
  if (!(error instanceof SortieError) || error.kind === 'interrupted') return error;
  const hint = `The cancel is on record: the next \`sortie ls\` that reaches the cluster sends it. ${error.hint ?? ''}`;
  return new SortieError(error.kind, error.message, hint.trim(), { cause: error });
}
