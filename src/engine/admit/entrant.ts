import { SortieError } from '../../errors.ts';
import { claimName, refusalOf, startsLater } from '../../model/race.ts';
import { asRun, type RaceRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import { errorOf, problemsOnCluster } from '../checks/index.ts';
import type { Context } from '../context.ts';
import type { Provisions } from '../keeper/fingerprint.ts';
import { RealCourse } from '../race/course.ts';
import { type EntrantState, isDecided } from '../race/entrants.ts';
import { offerAsHome } from '../race/protocol.ts';
import { deliver } from './deliver.ts';
import { draftEntrant, requirePlaceForFiles, stageUnless } from './entrant-files.ts';
import { fitToCluster } from './preflight.ts';

/** A failure on a cluster may pass, as when a pod is evicted. One that follows this many others will not. */
const MOST_SETBACKS = 2;

/** Submits one entrant, after its files have been staged, and records a refusal. It gives false if it must be tried again. */
export async function admitEntrant(
  { context: outer, secrets }: Provisions,
  race: RaceRecord,
  state: EntrantState,
  setbacks: number,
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
    requirePlaceForFiles(job);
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
      (error) => noteFailure(context, race, drafted, error, setbacks),
    ),
  );
  await Promise.all(noting);
  return isSettled;
}

async function noteFailure(
  { ledger }: Context,
  race: RaceRecord,
  job: Submission,
  error: unknown,
  setbacks: number,
): Promise<boolean> {
  if (!(error instanceof SortieError)) throw error;
  if (error.kind === 'interrupted') return true;
  const { id } = job;
  const mayPass = isWorthAnotherTry(race, job, error, setbacks);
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

/** A race that the user waits for goes on without a place that fails. One that begins later tries the place again. */
function isWorthAnotherTry(
  race: RaceRecord,
  { entrant }: Submission,
  { kind }: SortieError,
  setbacks: number,
): boolean {
  if (kind === 'rejected' || kind === 'usage') return false;
  if (entrant?.after) return true;
  return startsLater(race) && (kind === 'unreachable' || kind === 'login' || setbacks < MOST_SETBACKS);
}
