import type { JobRecord } from '../../model/record.ts';
import type { Context } from '../context.ts';
import { neverRan } from '../transitions.ts';
import { entrantsOf } from './entrants.ts';
import type { RaceRecord } from './field.ts';

/** Ends a race in which no entrant can run any more, with each one's reason. */
export function concludeWithoutWinner({ ledger }: Context, record: RaceRecord): Promise<JobRecord> {
  return ledger.update(record, (current) =>
    current.race?.winner ? {} : neverRan(current, noWinnerText(entrantsOf(ledger, current as RaceRecord))),
  );
}

export function noWinnerText(entrants: { name: string; detail: string | null }[]): string {
  const reasons = entrants.map(
    ({ name, detail }) => `  ${name}: ${(detail ?? 'It ended.').replaceAll('\n', '\n    ')}`,
  );
  return ['No entrant could run the job.', ...reasons].join('\n');
}
