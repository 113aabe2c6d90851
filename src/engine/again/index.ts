/** The verbs that make a new job from an earlier one. */
import { requireHonoured } from '../../config/index.ts';
import { checkOutputDir } from '../admit/freeze.ts';
import { type Admission, targetsOf } from '../admit/index.ts';
import { resolveLanes } from '../admit/lanes.ts';
import { admitOnce } from '../admit/once.ts';
import { type Validation, validatePlaces } from '../checks/validate.ts';
import { type Context, type Options, withContext } from '../context.ts';
import { type DryRun, dryRunOf } from '../dry-run.ts';
import { type Job, toJob } from '../job.ts';
import type { Verb } from './earlier.ts';
import { type RequestAgain, type RerunRequest, type ResumeRequest, requestAgain } from './request.ts';

export type { RerunRequest, ResumeRequest };

type Request<Of extends Verb> = Of extends 'rerun' ? RerunRequest : ResumeRequest;

/** Submits a job's snapshot and settings again, and returns as soon as a cluster has accepted it. */
export function rerun(id?: string, request: RerunRequest = {}, options: Options = {}): Promise<Job> {
  return submitAgain('rerun', id, request, options);
}

/** As `rerun`, and the new job starts with the files that the earlier one wrote. */
export function resume(id?: string, request: ResumeRequest = {}, options: Options = {}): Promise<Job> {
  return submitAgain('resume', id, request, options);
}

/** As `dryRun`, for `rerun` or `resume`. */
export function dryRunAgain<Of extends Verb>(
  verb: Of,
  id?: string,
  request?: Request<Of>,
  options: Options = {},
): Promise<DryRun> {
  return withContext({ ...options, changesNothing: true }, async (outer) => {
    const context = outer.notingOnce();
    const again = await requestAgain(context, verb, id, request ?? {});
    const admission = await admissionOf(context, again);
    for (const { spec } of targetsOf(admission)) checkOutputDir(context, spec);
    return dryRunOf(context, again.config, admission);
  });
}

/** As `validate`, for `rerun` or `resume`. */
export function validateAgain<Of extends Verb>(
  verb: Of,
  id?: string,
  request?: Request<Of>,
  options: Options = {},
): Promise<Validation> {
  return withContext({ ...options, changesNothing: true }, async (outer) => {
    const context = outer.notingOnce();
    return validatePlaces(context, await requestAgain(context, verb, id, request ?? {}));
  });
}

function submitAgain(verb: Verb, id: string | undefined, request: Request<Verb>, options: Options): Promise<Job> {
  return withContext(options, async (context) => {
    const again = await requestAgain(context, verb, id, request);
    const admission = await admissionOf(context, again);
    if (request.currentCode)
      await (await import('./edits.ts')).noteEdits(context, again.config, targetsOf(admission), again.record);
    return toJob(context.ledger, await admitOnce(context, again.config, admission));
  });
}

async function admissionOf(context: Context, { config, targets, resolve, earlier }: RequestAgain): Promise<Admission> {
  const places = targets ? await resolveLanes(context, config, {}, targets, resolve) : { resolved: resolve() };
  for (const note of requireHonoured('lanes' in places ? places.lanes : [places.resolved])) context.note(note);
  return { ...places, earlier };
}
