import type { Config } from '../../config/index.ts';
import type { StepRequest } from '../../config/pipeline.ts';
import { messageOf, SortieError, usageError } from '../../errors.ts';
import { newJobId } from '../../model/id.ts';
import { jobsOf, type LedgerRecord, type PipelineRecord, type Step } from '../../model/pipeline.ts';
import type { JobRecord } from '../../model/record.ts';
import { freeze } from '../admit/freeze.ts';
import { admitVetted, targetsOf, vet } from '../admit/index.ts';
import { draft, fitToCluster } from '../admit/preflight.ts';
import { refuseOtherRequest } from '../admit/same-request.ts';
import type { Context } from '../context.ts';
import { reach } from '../reach.ts';
import { requireFreeOutputDir } from '../results/output-dir.ts';
import { stopJobs } from '../stop-jobs.ts';
import { verdictText } from './describe.ts';
import { linkNeeds, type PlannedStep, planSteps, type ResolvedStep, resolveAdmissions } from './plan.ts';

/** Submits the steps that cannot be reused, each as a job that waits for those it needs. If one is refused, none stays. */
export async function admitPipeline(
  outer: Context,
  config: Config,
  requests: StepRequest[],
  isFresh: boolean,
): Promise<PipelineRecord> {
  const context = outer.notingOnce();
  const resolved = await resolveAdmissions(context, config, requests);
  const last = resolved.at(-1) as ResolvedStep;
  const { name, key } = (targetsOf(last.admission)[0] as Target).spec;
  const once = async (first?: LedgerRecord, bind?: (record: LedgerRecord) => void): Promise<PipelineRecord> => {
    if (first) return repeated(context, key as string, first, last);
    const planned = await planSteps(context, resolved, isFresh, (places) => freeze(context, config, places));
    for (const step of planned) context.note(verdictText(step));
    for (const step of planned) if (!step.reused) await checkAhead(context, config, step);
    const steps = await submitSteps(context, config, planned);
    const record: PipelineRecord = {
      kind: 'pipeline',
      ...{ id: newJobId(name), name, project: config.project, submittedAt: context.clock.time(), steps },
    };
    bind?.(record);
    context.ledger.add(record);
    return record;
  };
  return key === undefined ? once() : context.ledger.withKey(config.project, key, once, context.signal);
}

type Target = ReturnType<typeof targetsOf>[number];

function repeated(context: Context, key: string, first: LedgerRecord, { admission }: ResolvedStep): PipelineRecord {
  if (first.kind !== 'pipeline')
    throw usageError(`The key ${key} was used for ${first.id}, which is no pipeline.`, 'Give this one another key.');
  const earlier = jobsOf(context.ledger, first).at(-1) as JobRecord;
  const { needs, forEach, key: itsKey } = earlier.spec;
  const targets = targetsOf(admission).map((each) => ({
    ...each,
    spec: { ...each.spec, needs, forEach, key: itsKey },
  }));
  refuseOtherRequest(key, earlier, targets);
  context.note(`The key ${key} was used for ${first.id}, so nothing new is submitted.`);
  return first;
}

/** Finds out what it can of a step's fate while nothing is submitted yet. */
async function checkAhead(context: Context, config: Config, { admission }: PlannedStep): Promise<void> {
  for (const { spec } of targetsOf(admission)) if (spec.outputDir) requireFreeOutputDir(context.ledger, spec.outputDir);
  await vet(context, config, admission);
  if ('lanes' in admission) return;
  await reach(context, config, admission.resolved.cluster);
  await fitToCluster(context, draft(config, admission.resolved));
}

async function submitSteps(context: Context, config: Config, planned: PlannedStep[]): Promise<Step[]> {
  const steps = new Map<string, Step>();
  const submitted: JobRecord[] = [];
  for (const step of planned) {
    const { name, needs, reused, because, admission, frozen } = step;
    const ids = Object.fromEntries(needs.map((need) => [need, steps.get(need)?.id as string]));
    linkNeeds(step, ids);
    try {
      const { id, submittedAt } =
        reused ?? (await admitVetted(context, config, admission, { frozen, bind: (job) => submitted.push(job) }));
      steps.set(name, { name, id, submittedAt, needs, isReused: Boolean(reused), because });
    } catch (error) {
      throw await abandon(context.unstoppable(), name, submitted, error);
    }
  }
  return [...steps.values()];
}

/** Cancels the steps that were submitted before this one failed, and gives the error that tells of both. */
async function abandon(context: Context, step: string, submitted: JobRecord[], error: unknown): Promise<unknown> {
  const live = context.ledger.rereadAll(submitted).filter(({ removed }) => !removed);
  const fate = await stopJobs(context, live).then(
    () => 'Its other steps are cancelled',
    (failure) => `${messageOf(failure)}\nIts other steps are not yet confirmed to be cancelled`,
  );
  if (!(error instanceof SortieError)) return error;
  const others = live.length ? `\n${fate}: ${live.map(({ id }) => id).join(', ')}.` : '';
  const message = `The pipeline is not submitted, for its step ${step}: ${error.message}${others}`;
  return new SortieError(error.kind, message, error.hint, { cause: error });
}
