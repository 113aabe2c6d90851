import { SortieError } from '../../errors.ts';
import type { Handoff } from '../../model/handoff.ts';
import { claimName, refusalOf } from '../../model/race.ts';
import { asRun, type RaceRecord, type RunRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import { keepsFiles } from '../../model/workspace.ts';
import { errorOf, problemsOnCluster } from '../checks/index.ts';
import type { Context } from '../context.ts';
import { discardHandoffs, stageHandoffs } from '../handoff/index.ts';
import type { Provisions } from '../keeper/fingerprint.ts';
import { RealCourse } from '../race/course.ts';
import { type EntrantState, entrantsOf, isDecided } from '../race/entrants.ts';
import { offerAsHome } from '../race/protocol.ts';
import { deliver } from './deliver.ts';
import { fitToCluster } from './preflight.ts';

/** How often a copy for an entrant looks whether the race still needs it. */
const STAGING_LOOK_MS = 500;

/** Submits one entrant, after its files have been staged, and records a refusal. It gives false if it must be tried again. */
export async function admitEntrant(
  { context: outer, secrets }: Provisions,
  race: RaceRecord,
  state: EntrantState,
): Promise<boolean> {
  const { ledger } = outer;
  const { entry, lane } = state;
  const { id } = entry;
  const isTooLate = (): boolean => {
    const now = ledger.reread(race);
    return isDecided(now) || Boolean(now.cancelRequested) || now.race.leg?.after !== entry.after;
  };
  const noting: Promise<unknown>[] = [];
  const giveUp = new AbortController();
  const context = outer.alsoStoppedBy(giveUp.signal).reportingTo({
    onNote: (note) => noting.push(ledger.apply(race, { type: 'entrant-noted', id, note })),
    // An upload can be given up cleanly, unlike a call to the scheduler.
    onProgress: ({ bytes, total }) => bytes < (total ?? 0) && isTooLate() && giveUp.abort(),
  });
  const drafted = draftEntrant(context, race, state);

  const send = async (): Promise<unknown> => {
    if (ledger.related(race, entry)) return;
    const { connection, gates } = await context.backend(lane.cluster);
    await connection.connect(context.signal);
    const problems = await problemsOnCluster(context, drafted);
    if (problems.length) throw errorOf(problems);
    const job = await fitToCluster(context, drafted);
    if (race.race.moves && !keepsFiles(job.cluster))
      throw new SortieError(
        'rejected',
        'It has no workspace, so it cannot keep a checkpoint.',
        'Set workspace for it.',
      );
    if (job.handoffs && !isTooLate()) {
      await ledger.apply(race, { type: 'entrant-changed', id, stagedOn: job.cluster, setback: undefined });
      await stageUnless(context, job, isTooLate);
    }
    if (isTooLate()) return;
    const round = gates.claim && (await offerAsHome(new RealCourse(context, race), id));
    const entrant = job.entrant && { ...job.entrant, claim: round ? claimName(race.id, round) : undefined };
    const run = asRun({ ...job, entrant, status: { state: 'submitting', attempt: 1 } });
    ledger.add(run);
    // A cancel that came just now has not seen this record.
    if (isTooLate()) return ledger.apply(run, { type: 'never-ran', detail: '', isCancelled: true });
    return deliver(context, run, secrets);
  };

  const isSettled = await context.lock('send', id).hold(() =>
    send().then(
      () => true,
      (error) => noteFailure(context, race, drafted, error),
    ),
  );
  await Promise.all(noting);
  return isSettled;
}

/** Removes the files that were staged for an entrant which has lost. */
export async function unstage(context: Context, race: RaceRecord, id: string): Promise<void> {
  const state = entrantsOf(context.ledger, race).find(({ entry }) => entry.id === id) as EntrantState;
  const cluster = state.entry.stagedOn;
  if (cluster) await discardHandoffs(context, state.record ?? { ...draftEntrant(context, race, state), cluster });
  await context.ledger.apply(race, { type: 'entrant-changed', id, stagedOn: undefined });
}

function draftEntrant({ ledger }: Context, race: RaceRecord, { entry, lane }: EntrantState): Submission {
  const { name: _, ...frozen } = lane;
  const { id, submittedAt, after } = entry;
  const { project } = race;
  const entrant = { id: race.id, submittedAt: race.submittedAt, moves: race.race.moves, after };
  // The latest run that has had the job, for an entry of any leg.
  const holder = entrantsOf(ledger, race).findLast(
    ({ entry: its }) => (its.hadJob || its.id === race.race.leg?.holder) && (its.after ?? 0) < (after ?? 0),
  )?.record;
  const handoffs = holder && [checkpointOf(holder)];
  return { ...frozen, id, submittedAt, project, entrant, handoffs };
}

function checkpointOf({ id, project, submittedAt, spec }: RunRecord): Handoff {
  return { id, project, submittedAt, into: 'work', globs: spec.checkpoint, continues: true };
}

async function stageUnless(context: Context, job: Submission, isTooLate: () => boolean): Promise<void> {
  const over = new AbortController();
  const inner = context.alsoStoppedBy(over.signal);
  const watch = async (): Promise<void> => {
    while (!isTooLate()) await inner.clock.sleep(STAGING_LOOK_MS, inner.signal);
  };
  const steps = [stageHandoffs(inner, job), watch()];
  const [staging] = await Promise.allSettled(steps.map((step) => step.finally(() => over.abort())));
  if (staging?.status === 'rejected') throw staging.reason;
}

/** A first race goes on without a place that fails. A job that has begun may wait for days, so it tries the place again. */
async function noteFailure({ ledger }: Context, race: RaceRecord, job: Submission, error: unknown): Promise<boolean> {
  if (!(error instanceof SortieError)) throw error;
  if (error.kind === 'interrupted') return true;
  const { id } = job;
  const mayPass = job.handoffs !== undefined && error.kind !== 'rejected' && error.kind !== 'usage';
  if (mayPass && !ledger.related(job, job)) {
    await ledger.apply(race, { type: 'entrant-changed', id, setback: `${error.message} ${error.hint ?? ''}`.trim() });
    return false;
  }
  // If it may have been accepted all the same, it is withdrawn.
  await ledger.apply(race, {
    type: 'entrant-changed',
    id,
    refusal: refusalOf(error),
    ...(mayPass && { isSpent: true }),
  });
  return true;
}
