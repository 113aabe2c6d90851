import type { Backend, Plan } from '../../backends/backend.ts';
import type { Config, ResolvedJob } from '../../config/index.ts';
import { usageError } from '../../errors.ts';
import { newJobId } from '../../model/id.ts';
import { NameInUse } from '../../model/native-name.ts';
import type { Submission } from '../../model/run.ts';
import type { Context } from '../context.ts';

export function draft({ project }: Config, { cluster, spec }: ResolvedJob): Submission {
  return { id: newJobId(spec.name), project, cluster, spec, submittedAt: new Date().toISOString() };
}

/** Builds the request, and refuses what the cluster cannot run. */
export async function planOn(context: Context, job: Submission): Promise<Plan> {
  return (await context.backend(job.cluster)).scheduler.plan(job);
}

/** Refuses a job whose native name is taken, or whose stored secrets are not there. */
export async function checkNames(context: Context, backend: Backend, job: Submission): Promise<void> {
  const { cluster, spec } = job;
  if (spec.nativeName && (await backend.scheduler.isNameInUse?.(job, context.signal)))
    throw new NameInUse(cluster.name, spec.nativeName);
  const [missing] = spec.secretsFrom ? await backend.secrets.missingSecrets(spec.secretsFrom, context.signal) : [];
  if (!missing) return;
  throw usageError(
    `${cluster.name} has no stored secret ${missing}.`,
    `Store it: sortie secret sync ${missing} KEY... --on ${cluster.name}`,
  );
}

/** The job with all that its cluster fills in. It refuses one that the cluster, as it turns out to be, cannot run. */
export async function fitToCluster(context: Context, drafted: Submission): Promise<Submission> {
  await checkNames(context, await context.backend(drafted.cluster), drafted);
  const job = { ...drafted, cluster: await context.survey(drafted.cluster, drafted.spec) };
  for (const note of (await planOn(context, job)).notes) context.note(note);
  return job;
}
