import { type JobRequest, loadConfig } from '../config/index.ts';
import { resolveSteps } from '../config/pipeline.ts';
import { refuseForSeveral, type SubmitOptions } from './admit/options.ts';
import { resolveRequest } from './admit/request.ts';
import { type Validation, validateRequest } from './checks/validate.ts';
import { type Options, withContext } from './context.ts';
import { type DryRun, dryRunOf } from './dry-run.ts';

/** The first half of `submit`. It changes nothing anywhere. For a pipeline, it notes which steps would run, and why. */
export function dryRun(request: JobRequest, options: SubmitOptions = {}): Promise<DryRun> {
  return withContext({ ...options, changesNothing: true }, async (outer) => {
    const context = outer.notingOnce();
    const config = loadConfig(options);
    const steps = resolveSteps(config, request);
    if (!steps) return dryRunOf(context, config, await resolveRequest(context, config, request, options));
    refuseForSeveral(options, 'a pipeline');
    return (await import('./pipeline/preview.ts')).dryRunSteps(context, config, steps, Boolean(request.fresh));
  });
}

/** Makes every check that can be made without queueing the job, and reports all that they find. */
export function validate(request: JobRequest, options: Options = {}): Promise<Validation> {
  return withContext({ ...options, changesNothing: true }, async (outer) => {
    const context = outer.notingOnce();
    const config = loadConfig(options);
    const steps = resolveSteps(config, request);
    if (!steps) return validateRequest(context, config, request);
    return (await import('./pipeline/preview.ts')).validateSteps(context, config, steps, Boolean(request.fresh));
  });
}
