import type { Config } from '../../config/index.ts';
import { SortieError, usageError } from '../../errors.ts';
import type { LedgerRecord } from '../../model/pipeline.ts';
import { startsLater } from '../../model/race.ts';
import { isRun, type JobRecord, type RaceRecord } from '../../model/record.ts';
import type { Context } from '../context.ts';
import { waitFor } from '../poll.ts';
import { entrantsOf, isDecided } from '../race/entrants.ts';
import { type Admission, admit, targetsOf } from './index.ts';
import type { Bind } from './run.ts';
import { refuseOtherRequest } from './same-request.ts';

/** As `admit`. If the job has a key that was used before, it gives that job. */
export async function admitOnce(context: Context, config: Config, admission: Admission): Promise<JobRecord> {
  const targets = targetsOf(admission);
  const key = targets[0]?.spec.key;
  if (key === undefined) return admit(context, config, admission);
  const once = async (first: LedgerRecord | undefined, bind: Bind): Promise<JobRecord> => {
    if (first?.kind === 'pipeline')
      throw usageError(`The key ${key} was used for the pipeline ${first.id}.`, 'Give this job another key.');
    // A submission that no cluster took does not use up its key.
    if (!first || !(await wasAccepted(context, first))) return admit(context, config, admission, bind);
    refuseOtherRequest(key, first, targets);
    context.note(`The key ${key} was used for ${first.id}, so nothing new is submitted.`);
    return context.ledger.reread(first);
  };
  return context.ledger.withKey(config.project, key, once, context.signal);
}

/** Waits until it is known whether a submission that was cut off went through. */
async function wasAccepted(context: Context, first: JobRecord): Promise<boolean> {
  if (first.kind === 'race') {
    const isPlaced = (race: RaceRecord): boolean =>
      (startsLater(race) && !race.removed) || entrantsOf(context.ledger, race).some(({ record }) => record?.placement);
    return isPlaced(await waitFor(context, first, (race) => isPlaced(race) || isDecided(race)));
  }
  const isKnown = ({ status }: JobRecord): boolean => status.state !== 'submitting';
  const record = await waitFor<JobRecord>(context, first, (each) => isKnown(each) || each.staleBecause !== undefined, {
    freshness: (waitedMs) => Math.min(waitedMs, 1000),
  });
  if (isKnown(record)) return isRun(record) ? record.placement !== undefined : !record.removed;
  throw new SortieError(
    'unreachable',
    `It is not known whether ${record.id} was submitted: ${record.staleBecause}`,
    'Try again when the cluster answers.',
  );
}
