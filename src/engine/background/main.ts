import { existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import type { JobRecord } from '../../model/record.ts';
import { needsFetching, needsSending } from '../../model/tending.ts';
import { tryLock } from '../../system/lock.ts';
import { asStorageError, Context } from '../context.ts';
import { keeperLock } from '../locks.ts';
import { isRace } from '../race/field.ts';
import { Referee } from '../race/referee.ts';
import { fetchInBackground } from './fetch.ts';
import type { Briefing, Summons } from './summon.ts';
import { tend } from './tend.ts';

/** The whole life of a keeper's process. It has no terminal, so a crash is told through the job's record. */
export async function keeperMain(): Promise<never> {
  const { job, secrets, callersProject }: Briefing = JSON.parse(await text(process.stdin));
  const record = new Context({}).ledger.related(job, job);
  const context = new Context({ detached: record?.race?.isDetached });
  const lock = record && tryLock(keeperLock(context, job));
  if (lock) {
    try {
      await keep(context, record, { secrets: secrets?.splice(0), callersProject });
    } catch (error) {
      const message = asStorageError(error)?.message ?? String((error as Error)?.stack ?? error);
      const keeperCrash = { at: new Date().toISOString(), message };
      if (existsSync(context.places.home)) await context.ledger.update(record, () => ({ keeperCrash }));
    } finally {
      lock.release();
    }
  }
  // Its watches would keep it alive.
  process.exit(0);
}

async function keep(context: Context, start: JobRecord, summons: Summons): Promise<void> {
  const { ledger } = context;
  if (isRace(start)) return new Referee(context, start, summons).run();
  await tend(context, start, summons);
  const record = ledger.related(start, start);
  if (!record || needsSending(record)) return;
  if (record.fingerprint) await ledger.update(record, () => ({ fingerprint: undefined }));
  if (needsFetching(record)) await fetchInBackground(context, record, !summons.secrets);
}
