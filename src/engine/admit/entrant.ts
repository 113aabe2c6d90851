import { isSetback, SortieError } from '../../errors.ts';
import { claimName, refusalOf } from '../../model/race.ts';
import { asRun, type RaceRecord } from '../../model/record.ts';
import { errorOf, problemsOnCluster } from '../checks/index.ts';
import type { Provisions } from '../keeper/fingerprint.ts';
import { RealCourse } from '../race/course.ts';
import { type EntrantState, isDecided } from '../race/entrants.ts';
import { offerAsHome } from '../race/protocol.ts';
import { deliver } from './deliver.ts';
import { fitToCluster } from './preflight.ts';

/** Submits one entrant, and records a refusal. */
export async function admitEntrant(
  { context: outer, secrets }: Provisions,
  race: RaceRecord,
  { entry, lane }: EntrantState,
): Promise<void> {
  const { ledger } = outer;
  const { id, submittedAt } = entry;
  const isTooLate = (): boolean => {
    const now = ledger.reread(race);
    return isDecided(now) || Boolean(now.cancelRequested);
  };
  const noting: Promise<unknown>[] = [];
  const giveUp = new AbortController();
  const context = outer.alsoStoppedBy(giveUp.signal).reportingTo({
    onNote: (note) => noting.push(ledger.apply(race, { type: 'entrant-noted', id, note })),
    // An upload can be given up cleanly, unlike a call to the scheduler.
    onProgress: ({ bytes, total }) => bytes < (total ?? 0) && isTooLate() && giveUp.abort(),
  });

  const send = async (): Promise<unknown> => {
    if (ledger.related(race, entry)) return;
    const { name: _, ...frozen } = lane;
    const entrant = { id: race.id, submittedAt: race.submittedAt };
    const drafted = { ...frozen, id, submittedAt, project: race.project, entrant };
    const { connection, gates } = await context.backend(lane.cluster);
    await connection.connect(context.signal);
    const problems = await problemsOnCluster(context, drafted);
    if (problems.length) throw errorOf(problems);
    const job = await fitToCluster(context, drafted);
    if (isTooLate()) return;
    const round = gates.claim && (await offerAsHome(new RealCourse(context, race), id));
    const claim = round ? claimName(race.id, round) : undefined;
    const run = asRun({ ...job, entrant: { ...entrant, claim }, status: { state: 'submitting', attempt: 1 } });
    ledger.add(run);
    // A cancel that came just now has not seen this record.
    if (isTooLate()) return ledger.apply(run, { type: 'never-ran', detail: '', isCancelled: true });
    return deliver(context, run, secrets);
  };

  await context.lock('send', id).hold(() =>
    send().catch(async (error) => {
      if (!(error instanceof SortieError)) throw error;
      if (isSetback(error)) await ledger.apply(race, { type: 'entrant-changed', id, refusal: refusalOf(error) });
    }),
  );
  await Promise.all(noting);
}
