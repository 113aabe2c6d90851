import type { Submission } from '../../model/run.ts';
import type { Context } from '../context.ts';
import type { Problem } from './problems.ts';

/** The paths that the job would not find. `undefined` if the cluster has no place to look from. */
export async function pathProblems(context: Context, job: Submission): Promise<Problem[] | undefined> {
  const paths = job.spec.checks?.mustExist;
  if (!paths?.length) return [];
  const missing = await (await context.backend(job.cluster)).insight.missingPaths(job, paths, context.signal);
  return missing?.map((path) => ({
    check: 'paths',
    message: `${path} does not exist on ${job.cluster.name}${path.includes('$') ? ', or a variable in it is not set there' : ''}.`,
    hint: 'Put it there, or change must_exist.',
  }));
}

/** The scheduler's objections. `undefined` if it cannot be asked without queueing the job. */
export async function schedulerProblems(context: Context, job: Submission): Promise<Problem[] | undefined> {
  const objections = await (await context.backend(job.cluster)).insight.objections(job, context.signal);
  return objections?.map((message) => ({ check: 'scheduler', message }));
}

export function nowhereToLook({ cluster }: Submission): string {
  return `${cluster.name} has no workspace from which to look for the paths in must_exist.`;
}

/** The checks that a real submission does not make by itself. A job with none costs no round trip. */
export async function problemsOnCluster(context: Context, job: Submission): Promise<Problem[]> {
  const problems = await pathProblems(context, job);
  if (!problems) context.note(`Not checked: ${nowhereToLook(job)}`);
  return problems ?? [];
}
