import { isSetback, SortieError } from '../../errors.ts';
import { type Lane, refusalOf } from '../../model/race.ts';
import { asRun, type RunRecord, type SpreadRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import { ownedBy, shardsOf } from '../../model/shards.ts';
import type { Shard } from '../../model/spread.ts';
import { keepsFiles } from '../../model/workspace.ts';
import { difference } from '../../text/range-sets.ts';
import { deliver } from '../admit/deliver.ts';
import { handOver } from '../admit/hand-over.ts';
import { fitToCluster } from '../admit/preflight.ts';
import { errorOf, problemsOnCluster } from '../checks/index.ts';
import type { Context } from '../context.ts';
import { type Provisions, takeFingerprint } from '../keeper/fingerprint.ts';
import { holdImage } from './images.ts';
import { shardSubmission } from './submission.ts';

/** Submits a shard, unless some process has. If its cluster will not have it, that is recorded for its lane. */
export async function sendShard(
  { context: outer, secrets }: Provisions,
  known: SpreadRecord,
  id: string,
): Promise<void> {
  const { ledger } = outer;
  const shardIn = ({ spread }: SpreadRecord): Shard => spread.shards.find((each) => each.id === id) as Shard;
  const shard = shardIn(known);
  const isFirst = !known.spread.shards.some(({ lane, acceptedAt }) => lane === shard.lane && acceptedAt);
  const noting: Promise<unknown>[] = [];
  const onNote = (note: string): unknown =>
    isFirst ? noting.push(ledger.apply(known, { type: 'shard-noted', note })) : outer.note(note);
  const context = outer.reportingTo({ onNote });
  /** An empty text, as a sweep's `only`, would mean all tasks. */
  const stillWanted = (): string => {
    const sweep = ledger.reread(known);
    return sweep.cancelRequested ? '' : difference(ownedBy(shardIn(sweep)), sweep.spread.cancelledTasks);
  };

  const send = async (fitted: Submission): Promise<void> => {
    const only = stillWanted();
    if (!only || ledger.related(known, shard)) return;
    const { scheduler } = await context.backend(fitted.cluster);
    const run = asRun({
      ...fitted,
      spec: { ...fitted.spec, sweep: { axes: [], ...fitted.spec.sweep, only } },
      status: { state: 'submitting', attempt: 1 },
      fingerprint: scheduler.sendRest && takeFingerprint(context, []),
      fetchesInBackground: Boolean(fitted.spec.autoPull) || !keepsFiles(fitted.cluster) || undefined,
    });
    ledger.add(run);
    if (run.handoffs && !(await stage(context, known, shard.lane, run))) return;
    // A cancel that came just now has not seen this record.
    if (stillWanted() !== only)
      return void (await ledger.apply(run, { type: 'never-ran', detail: '', isCancelled: true }));
    // The refusal is on record before the lock goes, or the tasks might be sent to this lane again.
    const sent = await deliver(context, run, secrets).catch((error) => refuse(context, known, shard.lane, error));
    if (!sent) return;
    await Promise.all(noting);
    await ledger.apply(known, { type: 'shard-accepted', id });
    await context.briefKeeper([sent], [{}]);
  };

  const fitted = await fitToLane(context, known, shard, isFirst).catch((error) =>
    refuse(context, known, shard.lane, error),
  );
  if (fitted) await context.lock('send', id).hold(() => send(fitted), context.signal);
  await Promise.all(noting);
  const run = ledger.related(known, shard) as RunRecord | undefined;
  if (run?.placement) await handOver(context, run);
}

/** Makes sure that a lane can be sent a shard at once, so that tasks are not taken back for nothing. Gives whether it can. */
export async function tryLane({ context }: Provisions, sweep: SpreadRecord, index: number): Promise<boolean> {
  const { cluster, snapshot } = pinnedLane(context, sweep, index);
  try {
    const { connection, files } = await context.backend(cluster);
    await connection.connect(context.signal);
    const { supports } = await context.backend(await context.survey(cluster));
    if (snapshot && supports.keepsFiles && !supports.keepsNoSnapshots) await files.upload(snapshot, context.watcher);
  } catch (error) {
    return Boolean(await refuse(context, sweep, index, error));
  }
  await context.ledger.apply(sweep, { type: 'lane-recovered', lane: index });
  return true;
}

/** Brings a shard the files of earlier jobs. If that fails, the shard has ended, and was never sent. */
async function stage(context: Context, sweep: SpreadRecord, lane: number, run: RunRecord): Promise<boolean> {
  const { ledger } = context;
  try {
    await ledger.apply(run, { type: 'staged' });
    const uses = await (await import('../handoff/index.ts')).stageHandoffs(context, run);
    return (await ledger.apply(run, { type: 'staged', uses })).status.state === 'submitting';
  } catch (error) {
    if (!isSetback(error)) throw error;
    const mayPass = error.kind === 'unreachable' || error.kind === 'login';
    await refuse(context, sweep, lane, mayPass ? error : new SortieError('rejected', error.message, error.hint));
    await context.briefKeeper([await ledger.apply(run, { type: 'never-ran', detail: error.message })], [{}]);
    return false;
  }
}

async function fitToLane(context: Context, sweep: SpreadRecord, shard: Shard, isFirst: boolean): Promise<Submission> {
  const lane = pinnedLane(context, sweep, shard.lane);
  const drafted = shardSubmission(sweep, lane, shard);
  await (await context.backend(drafted.cluster)).connection.connect(context.signal);
  const problems = isFirst ? await problemsOnCluster(context, drafted) : [];
  if (problems.length) throw errorOf(problems);
  if (isFirst && !sweep.after) await holdImage(context, sweep, lane);
  return fitToCluster(context, drafted);
}

async function refuse({ ledger }: Context, sweep: SpreadRecord, lane: number, error: unknown): Promise<undefined> {
  if (!isSetback(error)) throw error;
  await ledger.apply(sweep, { type: 'lane-refused', lane, refusal: refusalOf(error) });
}

/** On the cluster that the lane led to before, whatever the kubeconfig's context is by now, so that one query serves all its shards. */
function pinnedLane({ ledger }: Context, sweep: SpreadRecord, index: number): Lane {
  const lane = sweep.spread.lanes[index] as Lane;
  const shards = sweep.spread.shards.filter((shard) => shard.lane === index && shard.acceptedAt).slice(-1);
  const [latest] = shardsOf(ledger, { ...sweep, spread: { ...sweep.spread, shards } });
  return latest ? { ...lane, cluster: latest.cluster } : lane;
}
