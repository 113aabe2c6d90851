import type { Config, ResolvedJob } from '../../config/index.ts';
import { usageError } from '../../errors.ts';
import type { JobRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import { linkChain } from '../chain.ts';
import { checkAndConfirm } from '../checks/index.ts';
import type { Context } from '../context.ts';
import { reach } from '../reach.ts';
import { admitSpread } from '../spread/admit.ts';
import { type Frozen, freeze } from './freeze.ts';
import type { Lanes } from './lanes.ts';
import { draft, fitToCluster, planOn } from './preflight.ts';
import { admitRace } from './race.ts';
import { admitRun, type Bind } from './run.ts';

/** A checked request: for several places, or for one. It runs today's folder unless it has an `earlier` job's. */
export type Admission = (Lanes | { resolved: ResolvedJob }) & { earlier?: Frozen };

/**
 * The one way from a request into the ledger: check, freeze, fit to the cluster, record, and send or hold.
 * A race's entrants take the last three steps later, and a held job the last. `bind` is called before anything is sent.
 */
export async function admit(
  outer: Context,
  config: Config,
  admission: Admission,
  bind: Bind = () => {},
): Promise<JobRecord> {
  const isRace = 'lanes' in admission;
  const targets = isRace ? admission.lanes : [admission.resolved];
  const context = isRace ? outer.notingOnce() : outer;
  const drafts = targets.map((target) => draft(config, target));
  const [first, job] = [targets[0] as ResolvedJob, drafts[0] as Submission];
  // Before any contact, to refuse a bad request at once. Its notes wait for what the cluster turns out to be.
  await planOn(context, job);
  await linkChain(context.reportingTo({ onNote: undefined }), job);
  if (first.doubt && context.options.confirm && !(await context.options.confirm(first.doubt)))
    throw usageError('The sweep was not confirmed, so nothing was submitted.');
  await checkAndConfirm(context, drafts);

  // It ends what is still going on by then: the other of logging in and packing, or a channel that was not needed.
  const over = new AbortController();
  const step = context.alsoStoppedBy(over.signal);
  const connect = async (): Promise<void> =>
    (await reach(step, config, job.cluster)).connection.openAhead?.(over.signal);
  try {
    const [frozen] = await Promise.all([freeze(step, config, targets, admission.earlier), isRace || connect()]);
    for (const note of targets.flatMap(({ notes }) => notes)) context.note(note);
    if (isRace) return await (job.spec.sweep ? admitSpread : admitRace)(outer, job, admission, frozen, bind);
    return await admitRun(context, { ...(await fitToCluster(context, job)), ...frozen[0] }, first.secrets, bind);
  } finally {
    over.abort();
  }
}
