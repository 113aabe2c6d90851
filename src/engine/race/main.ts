import { text } from 'node:stream/consumers';
import { tryLock } from '../../system/lock.ts';
import { Context } from '../context.ts';
import { refereeLock } from '../locks.ts';
import type { Briefing } from './background.ts';
import { isRace, updateRace } from './field.ts';
import { Referee } from './referee.ts';

/** The whole life of a referee's process. It has no terminal, so a crash is told through the race's record. */
export async function refereeMain(): Promise<never> {
  const { race, secrets }: Briefing = JSON.parse(await text(process.stdin));
  const context = new Context({});
  const record = context.ledger.related(race, race);
  const lock = record && tryLock(refereeLock(context, race));
  if (lock && isRace(record)) {
    try {
      await new Referee(context, record, secrets).run();
    } catch (error) {
      const crash = { at: new Date().toISOString(), message: String((error as Error)?.stack ?? error) };
      await updateRace(context.ledger, record, () => ({ crash }));
    } finally {
      lock.release();
    }
  }
  // Its watches would keep it alive.
  process.exit(0);
}
