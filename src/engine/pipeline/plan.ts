import { type Config, type EarlierSweep, forEachOf, type ResolvedJob } from '../../config/index.ts';
import type { StepRequest } from '../../config/pipeline.ts';
import { type Admission, digestSecrets, targetsOf } from '../admit/index.ts';
import { resolveRequest } from '../admit/request.ts';
import type { Context } from '../context.ts';
import { Contents, type Source } from './content.ts';
import { findReusable, type Verdict } from './reuse.ts';

export interface ResolvedStep extends StepRequest {
  admission: Admission;
  /** The step that its `for_each` names. */
  forEach?: EarlierSweep;
}

export interface PlannedStep extends ResolvedStep, Verdict {
  /** What it runs in each of its places. */
  frozen: Source[];
}

/** Settles each step as a request. All carry the last one's key, so that a submission that was cut off finds its own. */
export async function resolveAdmissions(
  context: Context,
  config: Config,
  requests: StepRequest[],
): Promise<ResolvedStep[]> {
  const steps: ResolvedStep[] = [];
  for (const step of requests) {
    const word = forEachOf(config, step.request);
    const earlier = steps.find(({ name }) => name === word && step.needs.includes(name));
    const forEach = earlier && { id: earlier.name, spec: (targetsOf(earlier.admission)[0] as ResolvedJob).spec };
    const admission = await resolveRequest(context, { ...config, earlierSweep: forEach }, step.request, {});
    steps.push({ ...step, admission, forEach });
    linkNeeds({ admission, forEach }, {});
  }
  const targets = steps.flatMap(({ admission }) => targetsOf(admission));
  const key = targets.at(-1)?.spec.key;
  for (const { spec } of targets) spec.key = key;
  digestSecrets(config, targets);
  return steps;
}

/** Tells a step the jobs of the steps that it needs. */
export function linkNeeds(
  { admission, forEach }: Pick<ResolvedStep, 'admission' | 'forEach'>,
  ids: Record<string, string>,
): void {
  for (const { spec } of targetsOf(admission)) {
    spec.needs = Object.keys(ids).length ? ids : undefined;
    if (forEach) spec.forEach = ids[forEach.id];
  }
}

/** Decides which steps run. `read` gives what each place would run, at one time for all, so that they get the same code. */
export async function planSteps(
  context: Context,
  steps: ResolvedStep[],
  isFresh: boolean,
  read: (places: ResolvedJob[]) => Promise<Source[]>,
): Promise<PlannedStep[]> {
  const places = steps.flatMap(({ admission }) => targetsOf(admission));
  // The `output_dir` of a step that is reused is rightly taken.
  const sources = await read(places.map((place) => ({ ...place, spec: { ...place.spec, outputDir: undefined } })));
  const contents = new Contents(context);
  const planned = new Map<string, PlannedStep>();
  for (const step of steps) {
    const frozen = sources.splice(0, targetsOf(step.admission).length);
    const targets = targetsOf(step.admission).map(({ cluster, spec }, index) => ({ ...frozen[index], cluster, spec }));
    for (const target of targets) await contents.checkInputs(step, target);
    const running = step.needs.filter((name) => !planned.get(name)?.reused);
    const reusedId = (name: string): [string, string] => [name, planned.get(name)?.reused?.id as string];
    if (!running.length) linkNeeds(step, Object.fromEntries(step.needs.map(reusedId)));
    const verdict: Verdict = running.length
      ? { because: `It needs ${running.join(' and ')}, which ${running.length > 1 ? 'run' : 'runs'}.` }
      : await findReusable(context, contents, { ...step, targets, isFresh });
    planned.set(step.name, { ...step, ...verdict, frozen });
  }
  return [...planned.values()];
}
