import { PAST_THE_LOG } from '../../backends/backend.ts';
import { isKind, SortieError } from '../../errors.ts';
import type { RunRecord } from '../../model/record.ts';
import type { Context } from '../context.ts';
import { follow } from '../follow.ts';

/** Stays with an accepted job until it no longer needs this process in order to start. */
export async function handOver(context: Context, record: RunRecord): Promise<RunRecord> {
  const why = (await context.backend(record.cluster)).scheduler.stillNeedsClient?.(record);
  if (!why) return record;
  context.note(why);
  const done = new AbortController();
  const sink = { offset: PAST_THE_LOG, write: async () => {}, handedOver: () => done.abort() };
  const tell = ({ status }: RunRecord): unknown => status.detail && context.note(status.detail);
  await follow(context.alsoStoppedBy(done.signal), record, sink, tell).catch((error) => {
    if (!isKind(error, 'interrupted')) throw error;
    const hint = `Send it, and get the results: sortie wait ${record.id}\nStop it: sortie cancel ${record.id}`;
    if (!done.signal.aborted)
      throw new SortieError('interrupted', `${record.id} is submitted, and still lacks its folder.`, hint);
  });
  return context.ledger.reread(record);
}
