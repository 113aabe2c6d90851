import { needsKeeper } from '../../model/needs.ts';
import type { JobRecord } from '../../model/record.ts';
import type { Secrets } from '../../model/spec.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import type { Context } from '../context.ts';

/** Sees to it that the keeper has those of these jobs that need it. Only a job's submission gives `secrets`. */
export async function briefKeeper(context: Context, records: JobRecord[], secrets?: Secrets[]): Promise<void> {
  const { runtime, env, places } = context;
  const jobs = records
    .filter(needsKeeper)
    .map(({ id, submittedAt, project }) => ({ id: sweepIdOf(id), submittedAt, project }))
    // A submission that is under way briefs the keeper itself.
    .filter(({ id }) => !context.lock('keeper', id).holder() && (secrets || !context.lock('send', id).holder()));
  if (jobs.length) await runtime.brief(places.home, { jobs, env, cwd: places.cwd, project: places.project, secrets });
}
