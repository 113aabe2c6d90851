import { isKind, isSetback, SortieError } from '../../errors.ts';
import { refusalOf } from '../../model/race.ts';
import type { JobRecord, SpreadRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import { ownedBy, readSpread, type ShardState } from '../../model/shards.ts';
import type { Secrets } from '../../model/spec.ts';
import type { SpreadLane } from '../../model/spread.ts';
import { isFinal } from '../../model/status.ts';
import { taskCount, taskIds } from '../../model/sweep.ts';
import { formatRanges } from '../../text/ranges.ts';
import type { Frozen } from '../admit/freeze.ts';
import type { Lanes } from '../admit/lanes.ts';
import { type Bind, enroll } from '../admit/run.ts';
import { heldDetail, waitsOf } from '../chain.ts';
import type { Context } from '../context.ts';
import { refreshed } from '../current.ts';
import { takeFingerprint } from '../keeper/fingerprint.ts';
import { waitFor } from '../poll.ts';
import { stop } from '../stop.ts';
import { takersOf } from './balance.ts';
import { refusalsText, unplaced } from './conclude.ts';
import { KEEPER_STAYS, submissionNotes } from './describe.ts';
import { holdImages } from './images.ts';
import { namesOf, requireOneSweep } from './lanes.ts';
import { loadsOf } from './load.ts';
import { freeSlots } from './share-out.ts';
import { withEarlierJobs } from './submission.ts';

const STAGES = 'This machine brings each cluster the files that its tasks get, and must be on for that.';

/** Records a sweep on several clusters, hands it to the keeper, and returns once every task is with some cluster. */
export async function admitSpread(
  context: Context,
  drafted: Submission,
  { lanes, excluded, switchedOff }: Lanes,
  frozen: Frozen[],
  bind: Bind,
): Promise<JobRecord> {
  requireOneSweep(lanes);
  const secrets = lanes.map((lane) => lane.secrets);
  for (const { record } of waitsOf(context, drafted.spec)) await refreshed(context, record);
  const job = await withEarlierJobs(context, drafted);
  if (job.handoffs) await (await import('../handoff/index.ts')).checkHandoffs(context, job);
  const detail = heldDetail(context.ledger, job, namesOf(lanes)) ?? (job.handoffs && STAGES);
  const record: SpreadRecord = {
    ...job,
    kind: 'spread',
    git: frozen[0]?.git,
    status: detail
      ? { state: 'queued', attempt: 1, waitReason: 'dependency', detail }
      : { state: 'submitting', attempt: 1 },
    fingerprint: takeFingerprint(context, secrets),
    spread: {
      lanes: lanes.map(({ name, cluster, spec }, index) => ({ name, cluster, spec, ...frozen[index] })),
      excluded,
      switchedOff,
      isDetached: context.options.detached,
      mayLogIn: context.mayPrompt && !switchedOff && !detail,
      shards: [],
      loose: formatRanges(taskIds(drafted.spec)),
    },
  };
  if (detail) {
    if (record.after) await holdImages(context, record, lanes);
    await enroll(context, record, secrets, bind, async () => {});
    context.note(`${record.id}: ${detail} ${KEEPER_STAYS}`);
    return record;
  }
  try {
    return await enroll(context, record, secrets, bind, () => awaitPlacement(context, record, secrets));
  } catch (error) {
    if (!isKind(error, 'interrupted')) throw error;
    context.note('Cancelling what has been sent.');
    await stop(context.unstoppable(), [record]).catch((failure) => {
      throw isSetback(failure) ? new SortieError('interrupted', failure.message, failure.hint) : failure;
    });
    throw new SortieError('interrupted', `${record.id} is cancelled.`);
  }
}

async function awaitPlacement(context: Context, start: SpreadRecord, secrets: Secrets[]): Promise<JobRecord> {
  const { ledger } = context;
  const askedToLogIn = new Set<number>();
  let notesTold = 0;
  // A shard in doubt keeps its tasks until its cluster answers, and nobody should wait for that.
  const isOnItsWay = ({ shard, run }: ShardState): boolean =>
    Boolean(ownedBy(shard)) &&
    !shard.acceptedAt &&
    (!run || Boolean(context.lock('send', shard.id).holder()) || !(run.staleBecause || run.straysUntil));
  const isEnough = async (known: SpreadRecord): Promise<boolean> => {
    const { sweep, states } = readSpread(ledger, known);
    const { lanes, notes = [], mayLogIn } = sweep.spread;
    for (const note of notes.slice(notesTold)) context.note(note);
    notesTold = notes.length;
    if (isFinal(sweep.status.state) || sweep.cancelRequested) return true;
    const locked = lanes.findIndex(({ refusal }, index) => refusal?.kind === 'login' && !askedToLogIn.has(index));
    if (mayLogIn && locked >= 0) {
      askedToLogIn.add(locked);
      await logIn(context, sweep, locked);
      return false;
    }
    if (states.some(isOnItsWay)) return false;
    if (!unplaced(sweep)) return true;
    const loads = loadsOf(sweep, states);
    return freeSlots(lanes, loads) < 1 || !takersOf(sweep, loads).length;
  };
  let sweep = ledger.reread(
    await waitFor(context, start, isEnough, { secrets, pauseMs: Math.max(25, taskCount(start.spec) / 200) }),
  );
  if (!sweep.cancelRequested && !sweep.spread.shards.some(ownedBy)) {
    sweep = await ledger.apply(sweep, { type: 'never-ran', detail: refusalsText(sweep) });
    if (sweep.removed) throw new SortieError('rejected', String(sweep.status.detail));
  }
  for (const note of sweep.cancelRequested ? [] : submissionNotes(ledger, sweep)) context.note(note);
  return sweep;
}

/** The keeper has no terminal, and shares the connection that this opens. */
async function logIn(context: Context, sweep: SpreadRecord, lane: number): Promise<void> {
  try {
    const { cluster } = sweep.spread.lanes[lane] as SpreadLane;
    await (await context.backend(cluster)).connection.connect(context.signal);
    await context.ledger.apply(sweep, { type: 'lane-recovered', lane });
  } catch (error) {
    if (!isKind(error, 'login', 'unreachable')) throw error;
    await context.ledger.apply(sweep, { type: 'lane-refused', lane, refusal: refusalOf(error) });
  }
}
