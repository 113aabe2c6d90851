import { isKind } from '../../errors.ts';
import { type Options, withContext } from '../context.ts';
import { decided } from '../current.ts';
import { type Job, toJob } from '../job.ts';
import { withdrawAll } from './cancel.ts';

export interface WinnerOptions extends Options {
  /** Gets the job whenever an entrant's state or reason changes. */
  onChange?: (job: Job) => void;
  /** If the signal fires first, withdraw every entrant. By default the race goes on. */
  withdrawIfInterrupted?: boolean;
}

/** Waits until a race has a winner, or can have none. Any other job is given at once. */
export function waitForWinner(id: string | undefined, options: WinnerOptions = {}): Promise<Job> {
  return withContext(options, async (context) => {
    const found = context.find(id);
    try {
      return toJob(context.ledger, await decided(context, found, options.onChange));
    } catch (error) {
      const isUnstarted = found.kind === 'race' && !context.ledger.reread(found).race.leg;
      const withdraws = isKind(error, 'interrupted') && options.withdrawIfInterrupted && isUnstarted;
      throw withdraws ? await withdrawAll(context, found) : error;
    }
  });
}
