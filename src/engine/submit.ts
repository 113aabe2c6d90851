import { type JobRequest, loadConfig } from '../config/index.ts';
import { resolveSteps } from '../config/pipeline.ts';
import { admitOnce } from './admit/once.ts';
import { refuseForSeveral, type SubmitOptions } from './admit/options.ts';
import { resolveRequest } from './admit/request.ts';
import { withContext } from './context.ts';
import { type Job, toJob } from './job.ts';
import { describe } from './pipeline/describe.ts';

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
    return toJob(context.ledger, await admitOnce(context, config, admission));
  });
}
