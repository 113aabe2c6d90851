import { type Handoff, handoffsOf, WORK } from '../../model/handoff.ts';
import type { JobRecord, Lookup } from '../../model/record.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import { originsOf } from './origins.ts';

/** The runs whose folders an unfinished job still needs for its handoffs, each with the option that asks for it. */
export function foldersNeededBy(ledger: Lookup, job: JobRecord): { of: string; by: string }[] {
  return handoffsOf(job).flatMap((handoff) => {
    const by = optionOf(job, handoff);
    if (handoff.inPlace) return { of: sweepIdOf(handoff.id), by };
    const ids = new Set([sweepIdOf(handoff.id), ...originsOf(ledger, job, handoff).origins.map(({ run }) => run.id)]);
    // A next attempt has its copy by the time that it has a record.
    const uses = handoff.continues ? [] : job.staged?.uses;
    return [...ids].flatMap((of) => (!uses || uses.includes(of) ? { of, by } : []));
  });
}

function optionOf({ spec }: JobRecord, { into, isPerTask }: Handoff): string {
  if (into === WORK) return 'resume';
  return isPerTask ? '--for-each' : spec.needs ? 'needs' : '--from';
}
