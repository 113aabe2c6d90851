import { SortieError } from '../../errors.ts';
import type { Refusal } from '../../model/race.ts';
import type { JobRecord } from '../../model/record.ts';
import { withLock } from '../../system/lock.ts';
import type { Provisions } from '../background/fingerprint.ts';
import { errorOf, problemsOnCluster } from '../checks/index.ts';
import { deliver } from '../deliver.ts';
import { senderLock } from '../locks.ts';
import { checkNames, planOn } from '../preflight.ts';
import { neverRan } from '../transitions.ts';
import { claimName, RealCourse } from './course.ts';
import { type Contestant, isDecided, type RaceRecord, updateEntry } from './field.ts';
import { offerAsHome } from './protocol.ts';

/** Submits one entrant, and records a refusal. */
export async function enter(
  { context: outer, secrets }: Provisions,
  record: RaceRecord,
  { entry, lane }: Contestant,
): Promise<void> {
  const { ledger } = outer;
  const isTooLate = (): boolean => {
    const now = ledger.reread(record) as RaceRecord;
    return isDecided(now) || Boolean(now.cancelRequested);
  };
  const noting: Promise<unknown>[] = [];
  const giveUp = new AbortController();
  const context = outer.alsoStoppedBy(giveUp.signal).reportingTo({
    onNote: (note) =>
      noting.push(updateEntry(ledger, record, entry.id, ({ notes = [] }) => ({ notes: [...notes, note] }))),
    // An upload can be given up cleanly, unlike a call to the scheduler.
    onProgress: ({ bytes, total }) => bytes < (total ?? 0) && isTooLate() && giveUp.abort(),
  });

  const send = async (): Promise<void> => {
    if (ledger.related(record, entry)) return;
    const { name: _, ...described } = lane;
    const entrant = { id: record.id, submittedAt: record.submittedAt };
    const job = { ...described, id: entry.id, submittedAt: entry.submittedAt, project: record.project, entrant };
    const backend = await context.backend(lane.cluster);
    await backend.connection.connect(context.signal);
    await checkNames(context, backend, job);
    const problems = await problemsOnCluster(context, job);
    if (problems.length) throw errorOf(problems);
    const cluster = await context.survey(lane.cluster, lane.spec);
    for (const note of (await planOn(context, { ...job, cluster })).notes) context.note(note);
    if (isTooLate()) return;
    const round = backend.gates.claim && (await offerAsHome(new RealCourse(context, record), entry.id));
    const own: JobRecord = {
      ...job,
      cluster,
      entrant: { ...entrant, claim: round ? claimName(record.id, round) : undefined },
      status: { state: 'submitting', attempt: 1 },
    };
    ledger.add(own);
    // A cancel that came just now has not seen this record.
    if (isTooLate())
      return void (await ledger.update(own, (current) => neverRan({ ...current, cancelRequested: true }, '')));
    await deliver(context, backend, own, secrets);
  };

  await withLock(senderLock(context, entry), () =>
    send().catch(async (error) => {
      if (!(error instanceof SortieError)) throw error;
      if (error.kind !== 'interrupted')
        await updateEntry(ledger, record, entry.id, () => ({ refusal: refusalOf(error) }));
    }),
  );
  await Promise.all(noting);
}

export function refusalOf({ kind, message, hint }: SortieError): Refusal {
  return { kind, message, hint };
}
