import { jobsOf, type PipelineRecord } from '../../model/pipeline.ts';
import type { JobRecord } from '../../model/record.ts';
import type { Context } from '../context.ts';
import { refreshed } from '../current.ts';
import type { Explanation } from '../why/explain.ts';
import { decidingStep, describe, verdictText } from './describe.ts';

export async function refreshSteps(context: Context, pipeline: PipelineRecord): Promise<void> {
  await Promise.all(jobsOf(context.ledger, pipeline).map((record) => refreshed(context, record)));
}

/** A pipeline is explained by the step that it waits for, or that went wrong. */
export async function explainPipeline(
  context: Context,
  pipeline: PipelineRecord,
  explain: (context: Context, record: JobRecord) => Promise<Explanation>,
): Promise<Explanation> {
  await refreshSteps(context, pipeline);
  const job = describe(context.ledger, pipeline);
  const step = decidingStep(job.steps) ?? job.steps.at(-1);
  const own = await explain(context, context.find(step?.job.id ?? pipeline.id));
  const facts = job.steps.map(verdictText);
  return { ...own, job, cause: `${step?.name} (${own.job.id}): ${own.cause}`, facts: [...own.facts, ...facts] };
}
