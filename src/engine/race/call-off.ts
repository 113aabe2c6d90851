import { SortieError } from '../../job/errors.ts';
import type { JobRecord } from '../../job/record.ts';
import type { Context } from '../context.ts';
import { refresh } from '../refresh.ts';
import { entrantsOf } from './entrants.ts';
import { fieldOf, isDecided, isLive, type RaceRecord, winnerOr } from './field.ts';
import { spectate } from './spectate.ts';

const CONFIRM_MS = 15_000;
/** The referee would confirm a withdrawal only at the cluster's interval, and here someone is waiting. */
const ASK_EVERY_MS = 700;

/**
 * Ends a race that has no winner yet: no gate opens from now on, and its referee withdraws every entrant.
 * It gives the winner if there is one after all, and else the race.
 */
export async function callOff(context: Context, start: RaceRecord): Promise<JobRecord> {
  const { ledger } = context;
  await ledger.update(start, (current) => (isDecided(current as RaceRecord) ? {} : { cancelRequested: true }));
  const deadline = Date.now() + CONFIRM_MS;
  const isEnough = async (record: RaceRecord): Promise<boolean> => {
    if (isDecided(record) || Date.now() > deadline) return true;
    const told = fieldOf(ledger, record).flatMap((each) =>
      isLive(each) && each.record?.cancelSent ? [each.record] : [],
    );
    await refresh(context, told, ASK_EVERY_MS);
    return false;
  };
  return winnerOr(ledger, await spectate(context, start, isEnough));
}

/** For Ctrl-C before there is a winner. Gives the error that tells what came of it. */
export async function withdrawAll(interrupted: Context, start: RaceRecord): Promise<SortieError> {
  const context = interrupted.unstoppable();
  context.note('Withdrawing every entrant.');
  const outcome = await callOff(context, start);
  if (outcome.entrant) {
    const fate = context.ledger.reread(start).cancelRequested ? 'is being cancelled' : 'goes on';
    const hint = `Get its results: sortie wait ${start.id}\nStop it: sortie cancel ${start.id}`;
    return new SortieError(
      'interrupted',
      `${start.id} had just started on ${outcome.cluster.name}, and ${fate}.`,
      hint,
    );
  }
  const left = entrantsOf(context.ledger, outcome as RaceRecord).filter(({ state }) => state === 'withdrawing');
  if (!left.length) return new SortieError('interrupted', `${start.id} is withdrawn everywhere, and never ran.`);
  const names = left.map(({ name }) => name).join(', ');
  return new SortieError(
    'interrupted',
    `${start.id} is not yet confirmed to be gone from ${names}.`,
    'sortie keeps trying, and so does any later command.',
  );
}
