import { text } from 'node:stream/consumers';
import { tryLock } from '../../system/lock.ts';
import { asStorageError, Context } from '../context.ts';
import { keeperLock } from '../locks.ts';
import { isRace } from '../race/field.ts';
import { Referee } from '../race/referee.ts';
import type { Briefing } from './summon.ts';
import { tend } from './tend.ts';

/** The whole life of a keeper's process. It has no terminal, so a crash is told through the job's record. */
export async function keeperMain(): Promise<never> {
  const { job, secrets }: Briefing = JSON.parse(await text(process.stdin));
  const record = new Context({}).ledger.related(job, job);
  const context = new Context({ detached: record?.race?.isDetached });
  const lock = record && tryLock(keeperLock(context, job));
  if (lock) {
    try {
      await (isRace(record)
        ? new Referee(context, record, secrets?.splice(0)).run()
        : tend(context, record, secrets?.[0]));
    } catch (error) {
      const message = asStorageError(error)?.message ?? String((error as Error)?.stack ?? error);
      const keeperCrash = { at: new Date().toISOString(), message };
      await context.ledger.update(record, () => ({ keeperCrash }));
    } finally {
      lock.release();
    }
  }
  // Its watches would keep it alive.
  process.exit(0);
}
