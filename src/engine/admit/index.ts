import type { Config, ResolvedJob } from '../../config/index.ts';
import { hasPipelines } from '../../config/pipeline.ts';
import { digestSecret } from '../../config/variables.ts';
import { usageError } from '../../errors.ts';
import type { JobRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import { linkChain } from '../chain.ts';
import { checkAndConfirm } from '../checks/index.ts';
import type { Context } from '../context.ts';
import { reach } from '../reach.ts';
import { admitSpread } from '../spread/admit.ts';
import { type Earlier, type Frozen, freeze } from './freeze.ts';
import type { Lanes } from './lanes.ts';
import { draft, fitToCluster, planOn } from './preflight.ts';
import { admitRace } from './race.ts';
import { admitRun, type Bind } from './run.ts';

/** A checked request: for several places, or for one. It runs today's folder unless it has an `earlier` job's. */
export type Admission = (Lanes | { resolved: ResolvedJob }) & { earlier?: Earlier };

export function targetsOf(admission: Admission): ResolvedJob[] {
  return 'lanes' in admission ? admission.lanes : [admission.resolved];
}

/**
 * The one way from a request into the ledger: check, freeze, fit to the cluster, record, and send or hold.
 * Entrants and shards take the last three steps later, and a held job the last. `bind` is called before anything is sent.
 */
export async function admit(context: Context, config: Config, admission: Admission, bind?: Bind): Promise<JobRecord> {
  const checking = 'lanes' in admission ? context.notingOnce() : context;
  digestSecrets(config, targetsOf(admission));
  await vet(checking, config, admission);
  return admitVetted(checking, config, admission, { bind });
}

/** Any job of a project with pipelines may later be offered as a step. */
export function digestSecrets(config: Config, targets: ResolvedJob[]): void {
  for (const { spec, secrets } of targets) {
    const named = hasPipelines(config) ? Object.entries(secrets) : [];
    const digests = named.map(([name, value]) => [name, digestSecret(name, value, config.project)]);
    spec.secretDigests = digests.length ? Object.fromEntries(digests) : undefined;
  }
}

/** The checks and questions that come before anything is frozen. */
export async function vet(context: Context, config: Config, admission: Admission): Promise<void> {
  const targets = targetsOf(admission);
  const drafts = targets.map((target) => draft(config, target));
  const [first, job] = [targets[0] as ResolvedJob, drafts[0] as Submission];
  // Before any contact, to refuse a bad request at once. Its notes wait for what the cluster turns out to be.
  await planOn(context, job);
  await linkChain(context.reportingTo({ onNote: undefined }), job);
  if (first.doubt && context.options.confirm && !(await context.options.confirm(first.doubt)))
    throw usageError('The sweep was not confirmed, so nothing was submitted.');
  await checkAndConfirm(context, drafts);
}

/** The rest of `admit`. With `frozen`, what each target runs is settled already. */
export async function admitVetted(
  context: Context,
  config: Config,
  admission: Admission,
  { frozen: given, bind = () => {} }: { frozen?: Frozen[]; bind?: Bind },
): Promise<JobRecord> {
  const isRace = 'lanes' in admission;
  const targets = targetsOf(admission);
  const first = targets[0] as ResolvedJob;
  const job = draft(config, first);
  // It ends what is still going on by then: the other of logging in and packing, or a channel that was not needed.
  const over = new AbortController();
  const step = context.alsoStoppedBy(over.signal);
  const connect = async (): Promise<void> =>
    (await reach(step, config, job.cluster)).connection.openAhead?.(over.signal);
  try {
    const [frozen] = await Promise.all([
      given ?? freeze(step, config, targets, admission.earlier),
      isRace || connect(),
    ]);
    for (const note of targets.flatMap(({ notes }) => notes)) context.note(note);
    if (isRace) return await (job.spec.sweep ? admitSpread : admitRace)(context, job, admission, frozen, bind);
    return await admitRun(context, { ...(await fitToCluster(context, job)), ...frozen[0] }, first.secrets, bind);
  } finally {
    over.abort();
  }
}
