import { isKind, SortieError } from '../../errors.ts';
import { type Lane, newEntry, startsLater } from '../../model/race.ts';
import type { JobRecord, RaceRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import { heldDetail, linkChain, waitsOf } from '../chain.ts';
import type { Context } from '../context.ts';
import { refreshed } from '../current.ts';
import { takeFingerprint } from '../keeper/fingerprint.ts';
import { waitFor } from '../poll.ts';
import { withdrawAll } from '../race/cancel.ts';
import { describeEntrants, MOVES_WHILE_ON, noWinnerText } from '../race/describe.ts';
import { entrantsOf, isDecided, isLive, latestOf } from '../race/entrants.ts';
import type { Frozen } from './freeze.ts';
import type { Lanes } from './lanes.ts';
import { type Bind, enroll } from './run.ts';

/** After the first cluster has taken the job, the others get this long to be in the first report. */
const STRAGGLERS_MS = 1500;
const STAGES_FIRST = 'This machine copies its files to each place before it is queued there, and must be on for that.';

/** Records a race, hands it to the keeper, and returns once some cluster has accepted an entrant. */
export async function admitRace(
  context: Context,
  drafted: Submission,
  { lanes, excluded, switchedOff }: Lanes,
  frozen: Frozen[],
  bind: Bind,
): Promise<JobRecord> {
  const secrets = lanes.map((lane) => lane.secrets);
  const waits = waitsOf(context, drafted.spec);
  for (const { record } of waits) await refreshed(context, record);
  const linked = { ...drafted, ...(await linkChain(context, drafted, waits, { anywhere: true })) };
  if (linked.handoffs) await (await import('../handoff/index.ts')).checkHandoffs(context, linked);
  // The keeper has no terminal to log in on.
  if (startsLater(linked) && context.mayPrompt && !switchedOff) for (const lane of lanes) await logIn(context, lane);
  const record: RaceRecord = {
    ...linked,
    kind: 'race',
    git: frozen[0]?.git,
    status: { state: 'submitting', attempt: 1 },
    fingerprint: takeFingerprint(context, secrets),
    race: {
      lanes: lanes.map(({ name, cluster, spec }, index) => ({ name, cluster, spec, ...frozen[index] })),
      excluded,
      switchedOff,
      isDetached: context.options.detached,
      heldBecause: heldDetail(context.ledger, linked, 'each place'),
      moves: noteIfMoves(context, drafted, lanes),
      entries: lanes.map((_, index) => newEntry(drafted.id, index, index, context.clock.time())),
    },
  };
  try {
    return await enroll(context, record, secrets, bind, async () => {
      if (!startsLater(record)) return awaitAcceptance(context, record, secrets);
      context.note(`${record.id}: ${record.race.heldBecause ?? STAGES_FIRST}`);
      return record;
    });
  } catch (error) {
    throw isKind(error, 'interrupted') ? await withdrawAll(context, record) : error;
  }
}

/** Whether each next attempt races too. */
function noteIfMoves(context: Context, { id }: Submission, lanes: Lanes['lanes']): true | undefined {
  if (lanes.length < 2 || !lanes.some(({ spec }) => spec.requeue)) return undefined;
  const obstacle = lanes.flatMap(({ name, spec }) => {
    if (!spec.requeue) return `${name} has no requeue`;
    return spec.sync === 'none' || spec.workdir ? `on ${name} it has no folder of its own that could travel` : [];
  })[0];
  context.note(obstacle ? `${id} stays where it first starts, as ${obstacle}.` : `${id}: ${MOVES_WHILE_ON}`);
  return obstacle ? undefined : true;
}

async function awaitAcceptance(context: Context, start: RaceRecord, secrets: Secrets[]): Promise<JobRecord> {
  const notesTold = new Map<string, number>();
  const { ledger } = context;
  const askedToLogIn = new Set<number>();
  let deadline = Number.POSITIVE_INFINITY;
  const isEnough = async (record: RaceRecord): Promise<boolean> => {
    const entrants = latestOf(entrantsOf(ledger, record));
    for (const { id, notes = [] } of record.race.entries) {
      for (const note of notes.slice(notesTold.get(id))) context.note(note);
      notesTold.set(id, notes.length);
    }
    // The keeper ends a cancelled race only once this process has let go of it.
    if (isDecided(record) || record.cancelRequested) return true;
    const locked = entrants.find(({ entry }) => entry.refusal?.kind === 'login' && !askedToLogIn.has(entry.lane));
    if (locked && context.mayPrompt && !record.race.switchedOff) {
      askedToLogIn.add(locked.entry.lane);
      if (await logIn(context, locked.lane)) await ledger.apply(record, { type: 'entered-again', id: locked.entry.id });
      deadline = Number.POSITIVE_INFINITY;
      return false;
    }
    if (entrants.some(({ record }) => record?.placement))
      deadline = Math.min(deadline, context.clock.elapsed() + STRAGGLERS_MS);
    return (
      context.clock.elapsed() > deadline || entrants.every(({ entry, record }) => entry.refusal || record?.placement)
    );
  };
  const record = await waitFor(context, start, isEnough, { secrets });

  const entrants = entrantsOf(ledger, record);
  if (record.cancelRequested || entrants.some(({ record }) => record?.placement)) return record;
  const unsure = entrants.findLast(isLive)?.entry.refusal;
  if (unsure) throw new SortieError(unsure.kind, unsure.message, unsure.hint);
  const { status } = await ledger.apply(record, {
    type: 'never-ran',
    detail: noWinnerText(describeEntrants(ledger, record)),
  });
  throw new SortieError('rejected', String(status.detail));
}

/** The keeper has no terminal, and shares the connection that this opens. */
async function logIn(context: Context, lane: Pick<Lane, 'cluster'>): Promise<boolean> {
  try {
    await (await context.backend(lane.cluster)).connection.connect(context.signal);
    return true;
  } catch (error) {
    if (!isKind(error, 'login', 'unreachable')) throw error;
    return false;
  }
}
