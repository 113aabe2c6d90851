import { loadConfig } from '../../config/index.ts';
import { usageError } from '../../errors.ts';
import type { Submission } from '../../model/run.ts';
import type { Context } from '../context.ts';
import { reach } from '../reach.ts';
import { problemsOnCluster, schedulerProblems } from './cluster.ts';
import { summaryOf, whyConfirm } from './cost.ts';
import { errorOf, type Problem } from './problems.ts';
import { schemaProblems } from './schema.ts';

export { problemsOnCluster } from './cluster.ts';
export { errorOf } from './problems.ts';

/**
 * Runs a job's checks, and asks for confirmation if it needs that. A race has one submission for each place,
 * and leaves `problemsOnCluster` to each entrant, so that no place holds up another.
 */
export async function checkAndConfirm(outer: Context, jobs: Submission[]): Promise<void> {
  if (!jobs.some(({ spec }) => spec.checks)) return;
  const context = outer.notingOnce();
  // Bad parameters are refused before any contact.
  refuse((await Promise.all(jobs.map(({ spec }) => schemaProblems(context, spec)))).flat());
  const why = jobs.map(({ spec }) => whyConfirm(spec)).find(Boolean);
  const { confirm } = context.options;
  const [job, rival] = jobs;
  if (job && !rival) refuse(await askCluster(context, job, Boolean(why && confirm)));
  if (!why) return;
  if (!confirm) {
    throw usageError(
      `The job needs confirming, as ${why}, and there is nobody to ask.\n${summaryOf(jobs)}`,
      'Pass -y to submit it, or in the library the option `confirm`.',
    );
  }
  if (!(await confirm(summaryOf(jobs)))) throw usageError('The job was not confirmed, so nothing was submitted.');
}

/** Nobody should be asked about a job that the scheduler would refuse. */
async function askCluster(context: Context, job: Submission, willAsk: boolean): Promise<Problem[]> {
  if (!willAsk && !job.spec.checks?.mustExist) return [];
  await reach(context, loadConfig(context.options), job.cluster);
  const found = await Promise.all([problemsOnCluster(context, job), willAsk ? schedulerProblems(context, job) : []]);
  return found.flatMap((problems) => problems ?? []);
}

function refuse(problems: Problem[]): void {
  if (problems.length) throw errorOf([...new Map(problems.map((problem) => [problem.message, problem])).values()]);
}
