import { SortieError } from '../../errors.ts';
import type { JobRecord, RaceRecord, RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import type { Context } from '../context.ts';
import { waitFor } from '../poll.ts';
import { stop } from '../stop.ts';
import { describeEntrants } from './describe.ts';
import { isDecided, runsOf, winnerOr } from './entrants.ts';

/** For the keeper to see that no entrant is left. */
const CONCLUDE_MS = 10_000;

/**
 * Ends a race that has no winner yet: no gate opens from now on, and every entrant is withdrawn.
 * It gives the winner if there is one after all, and else the race. It throws if an entrant cannot be reached.
 */
export async function cancelRace(context: Context, start: RaceRecord): Promise<JobRecord> {
  const { ledger } = context;
  const record = await ledger.apply(start, { type: 'cancel-requested' });
  const outcome = winnerOr(ledger, record);
  if (outcome.kind === 'race' && record.isAdopted && record.race.winner)
    throw new SortieError(
      'rejected',
      `${start.id} has moved to a place that this machine does not know of.`,
      'Find it, and cancel it again: sortie adopt',
    );
  if (!record.cancelRequested || outcome.kind !== 'race') return outcome;
  const live = (): RunRecord[] => runsOf(ledger, ledger.reread(record)).filter(({ status }) => !isFinal(status.state));
  await stop(context, live()).catch((error) => {
    const isHome = ({ id, entrant }: RunRecord): unknown => entrant?.claim || id === record.race.leg?.holder;
    const home = live().find((run) => isHome(run) && !run.cancelSent);
    if (!home || !(error instanceof SortieError)) throw error;
    const warning = `Until the cancel reaches ${home.cluster.name}, ${start.id} can still run there.`;
    throw new SortieError(error.kind, `${error.message}\n${warning}`, error.hint);
  });
  return winnerOr(ledger, await waitFor(context, record, isDecided, { timeoutMs: CONCLUDE_MS }));
}

/** For Ctrl-C before there is a winner. Gives the error that tells what came of it. */
export async function withdrawAll(interrupted: Context, start: RaceRecord): Promise<SortieError> {
  const context = interrupted.unstoppable();
  context.note('Withdrawing every entrant.');
  const outcome = await cancelRace(context, start).catch((error) => {
    throw error instanceof SortieError ? new SortieError('interrupted', error.message, error.hint) : error;
  });
  const ending = (what: string, hint?: string) => new SortieError('interrupted', `${start.id} ${what}`, hint);
  if (outcome.kind !== 'race') {
    const fate = context.ledger.reread(start).cancelRequested ? 'is being cancelled' : 'goes on';
    const hint = `Get its results: sortie wait ${start.id}\nStop it: sortie cancel ${start.id}`;
    return ending(`had just started on ${outcome.cluster.name}, and ${fate}.`, hint);
  }
  const left = describeEntrants(context.ledger, outcome).filter(({ state }) => state === 'withdrawing');
  if (!left.length) return ending('is withdrawn everywhere, and never ran.');
  const names = left.map(({ name }) => name).join(', ');
  return ending(
    `is not yet confirmed to be gone from ${names}.`,
    'sortie keeps trying, and so does any later command.',
  );
}
