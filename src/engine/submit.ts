import { type JobRequest, loadConfig } from '../config/index.ts';
import { resolveSteps } from '../config/pipeline.ts';
import { SortieError, usageError } from '../errors.ts';
import type { LedgerRecord } from '../model/pipeline.ts';
import { isRun, type JobRecord, type RaceRecord } from '../model/record.ts';
import { admit, targetsOf } from './admit/index.ts';
import { refuseForSeveral, type SubmitOptions } from './admit/options.ts';
import { resolveRequest } from './admit/request.ts';
import type { Bind } from './admit/run.ts';
import { refuseOtherRequest } from './admit/same-request.ts';
import { type Context, withContext } from './context.ts';
import { type Job, toJob } from './job.ts';
import { describe } from './pipeline/describe.ts';
import { waitFor } from './poll.ts';
import { entrantsOf, isDecided } from './race/entrants.ts';

/** Submits a job, and returns as soon as a cluster has accepted it. The keeper sees a race through. */
export function submit(request: JobRequest, options: SubmitOptions = {}): Promise<Job> {
  return withContext(options, async (context) => {
    const config = loadConfig(options);
    const steps = resolveSteps(config, request);
    if (steps) {
      refuseForSeveral(options, 'a pipeline');
      const { admitPipeline } = await import('./pipeline/admit.ts');
      return describe(context.ledger, await admitPipeline(context, config, steps, Boolean(request.fresh)));
    }
    const admission = await resolveRequest(context, config, request, options);
    const targets = targetsOf(admission);
    const key = targets[0]?.spec.key;
    if (key === undefined) return toJob(context.ledger, await admit(context, config, admission));
    const once = async (first: LedgerRecord | undefined, bind: Bind): Promise<JobRecord> => {
      if (first?.kind === 'pipeline')
        throw usageError(`The key ${key} was used for the pipeline ${first.id}.`, 'Give this job another key.');
      // A submission that no cluster took does not use up its key.
      if (!first || !(await wasAccepted(context, first))) return admit(context, config, admission, bind);
      refuseOtherRequest(key, first, targets);
      context.note(`The key ${key} was used for ${first.id}, so nothing new is submitted.`);
      return context.ledger.reread(first);
    };
    return toJob(context.ledger, await context.ledger.withKey(config.project, key, once, context.signal));
  });
}

export { resolveRequest };

/** Waits until it is known whether a submission that was cut off went through. */
async function wasAccepted(context: Context, first: JobRecord): Promise<boolean> {
  if (first.kind === 'race') {
    const isPlaced = (race: RaceRecord): boolean =>
      entrantsOf(context.ledger, race).some(({ record }) => record?.placement);
    return isPlaced(await waitFor(context, first, (race) => isPlaced(race) || isDecided(race)));
  }
  const isKnown = ({ status }: JobRecord): boolean => status.state !== 'submitting';
  const record = await waitFor<JobRecord>(context, first, (each) => isKnown(each) || each.staleBecause !== undefined, {
    freshness: (waitedMs) => Math.min(waitedMs, 1000),
  });
  if (isKnown(record)) return !isRun(record) || record.placement !== undefined;
  throw new SortieError(
    'unreachable',
    `It is not known whether ${record.id} was submitted: ${record.staleBecause}`,
    'Try again when the cluster answers.',
  );
}
