import type { Config, ResolvedJob } from '../../config/index.ts';
import type { StepRequest } from '../../config/pipeline.ts';
import { variableForNeed } from '../../model/handoff.ts';
import { type Validation, validateRequest } from '../checks/validate.ts';
import type { Context } from '../context.ts';
import { type DryRun, dryRunOf } from '../dry-run.ts';
import { currentSource, type Source } from './content.ts';
import { verdictText } from './describe.ts';
import { type PlannedStep, planSteps, resolveAdmissions } from './plan.ts';

/** The request of each step that would run. All else is the last step's. */
export async function dryRunSteps(
  context: Context,
  config: Config,
  requests: StepRequest[],
  isFresh: boolean,
): Promise<DryRun> {
  const runs: DryRun[] = [];
  for (const { name, needs, reused, admission } of await plan(context, config, requests, isFresh)) {
    const own = await dryRunOf(context, config, admission);
    const given = needs.length ? `, which gets ${needs.map(variableForNeed).join(', ')}` : '';
    const request = reused ? `# Step ${name} is ${reused.id}.\n` : `# Step ${name}${given}\n${own.request}`;
    runs.push({ ...own, request });
  }
  return {
    ...(runs.at(-1) as DryRun),
    cluster: [...new Set(runs.flatMap(({ cluster }) => cluster.split(',')))].join(','),
    request: runs.map(({ request }) => request).join('\n'),
  };
}

/** Checks each step that would run. */
export async function validateSteps(
  context: Context,
  config: Config,
  requests: StepRequest[],
  isFresh: boolean,
): Promise<Validation> {
  const all: Validation[] = [];
  for (const { name, request, forEach, reused } of await plan(context, config, requests, isFresh)) {
    if (reused) continue;
    const own = await validateRequest(context, { ...config, earlierSweep: forEach }, request);
    all.push({ ...own, places: own.places.map((place) => ({ ...place, name: `${name} on ${place.name}` })) });
  }
  return {
    ok: all.every(({ ok }) => ok),
    places: all.flatMap(({ places }) => places),
    summary: all.map(({ summary }) => summary).join('\n'),
    needsConfirming: all.some(({ needsConfirming }) => needsConfirming),
  };
}

async function plan(
  context: Context,
  config: Config,
  requests: StepRequest[],
  isFresh: boolean,
): Promise<PlannedStep[]> {
  const read = (place: ResolvedJob): Promise<Source> => currentSource(context, config, place);
  const steps = await resolveAdmissions(context, config, requests);
  const planned = await planSteps(context, steps, isFresh, (places) => Promise.all(places.map(read)));
  for (const step of planned) context.note(verdictText(step));
  return planned;
}
