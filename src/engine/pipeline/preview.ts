import { type JobRequest, loadConfig, type ResolvedJob } from '../../config/index.ts';
import { resolveSteps, type StepRequest } from '../../config/pipeline.ts';
import { variableForNeed } from '../../model/handoff.ts';
import { readSource, snapshotRequest } from '../admit/freeze.ts';
import { refuseForSeveral, type SubmitOptions } from '../admit/options.ts';
import { type Validation, validate as validateJob } from '../checks/validate.ts';
import { type Options, withContext } from '../context.ts';
import { type DryRun, dryRun as dryRunJob } from '../dry-run.ts';
import type { PlannedStep } from './plan.ts';

/** The first half of `submit`. It changes nothing anywhere. For a pipeline, it notes which steps would run, and why. */
export async function dryRun(request: JobRequest, options: SubmitOptions = {}): Promise<DryRun> {
  const requests = stepsOf(request, options);
  if (!requests) return dryRunJob(request, options);
  refuseForSeveral(options, 'a pipeline');
  const quiet = onceEach(options);
  const steps: [PlannedStep, DryRun][] = [];
  for (const step of await plan(requests, Boolean(request.fresh), quiet))
    steps.push([step, await dryRunJob(step.request, quiet)]);
  const describe = ([{ name, needs, reused }, { request: text }]: [PlannedStep, DryRun]): string => {
    const given = needs.length ? `# It also gets ${needs.map(variableForNeed).join(', ')}.\n` : '';
    return reused ? `# Step ${name} is ${reused.id}.\n` : `# Step ${name}\n${given}${text}`;
  };
  return {
    ...(steps.at(-1)?.[1] as DryRun),
    cluster: [...new Set(steps.flatMap(([, { cluster }]) => cluster.split(',')))].join(','),
    request: steps.map(describe).join('\n'),
  };
}

/** Makes every check that can be made without queueing the job, or any step of a pipeline, and reports all that they find. */
export async function validate(request: JobRequest, options: Options = {}): Promise<Validation> {
  const requests = stepsOf(request, options);
  if (!requests) return validateJob(request, options);
  const quiet = onceEach(options);
  const all: Validation[] = [];
  for (const step of requests) {
    const own = await validateJob(step.request, quiet);
    all.push({ ...own, places: own.places.map((place) => ({ ...place, name: `${step.name} on ${place.name}` })) });
  }
  const ok = all.every((each) => each.ok);
  if (ok) await plan(requests, Boolean(request.fresh), quiet);
  return {
    ok,
    places: all.flatMap(({ places }) => places),
    summary: all.map(({ summary }) => summary).join('\n'),
    needsConfirming: all.some(({ needsConfirming }) => needsConfirming),
  };
}

function stepsOf(request: JobRequest, options: Options): StepRequest[] | undefined {
  return resolveSteps(loadConfig(options), request);
}

function plan(requests: StepRequest[], isFresh: boolean, options: Options): Promise<PlannedStep[]> {
  return withContext({ ...options, changesNothing: true }, async (context) => {
    const { planSteps, resolveAdmissions, verdictText } = await import('./plan.ts');
    const { folderDigests } = await import('../../snapshot/digests.ts');
    const config = loadConfig(options);
    const read = async ({ cluster, spec }: ResolvedJob) => ({
      ...(await readSource(context, spec)),
      digests:
        spec.sync === 'snapshot'
          ? await folderDigests(snapshotRequest(config, cluster, spec), context.watcher)
          : undefined,
    });
    const steps = await resolveAdmissions(context, config, requests);
    const planned = await planSteps(context, steps, isFresh, (places) => Promise.all(places.map(read)));
    for (const step of planned) context.note(verdictText(step));
    return planned;
  });
}

/** Steps share a folder, and would each give its warnings. */
function onceEach<T extends Options>(options: T): T {
  const told = new Set<string>();
  return { ...options, onNote: (note: string) => told.size < told.add(note).size && options.onNote?.(note) };
}
