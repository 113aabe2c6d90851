import type { Config, ResolvedJob } from '../../config/index.ts';
import type { StepRequest } from '../../config/pipeline.ts';
import { type Admission, digestSecrets, targetsOf } from '../admit/index.ts';
import { resolveRequest } from '../admit/request.ts';
import type { Context } from '../context.ts';
import { type Content, Contents } from './content.ts';
import { findReusable, type Verdict } from './reuse.ts';

export type ResolvedStep = StepRequest & { admission: Admission };
type Source = Omit<Content, 'spec'>;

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
  for (const step of requests)
    steps.push({ ...step, admission: await resolveRequest(context, config, step.request, {}) });
  const targets = steps.flatMap(({ admission }) => targetsOf(admission));
  const key = targets.at(-1)?.spec.key;
  for (const { spec } of targets) spec.key = key;
  digestSecrets(config, targets);
  return steps;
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
    const needs = Object.fromEntries(step.needs.map((name) => [name, planned.get(name)?.reused?.id as string]));
    const verdict: Verdict = running.length
      ? { because: `It needs ${running.join(' and ')}, which ${running.length > 1 ? 'run' : 'runs'}.` }
      : await findReusable(context, contents, { ...step, targets, needs, isFresh });
    planned.set(step.name, { ...step, ...verdict, frozen });
  }
  return [...planned.values()];
}

export function verdictText({ name, reused, because }: PlannedStep): string {
  return `${name} ${reused ? 'is reused' : 'runs'}. ${because}`;
}
