import { type Config, realPathIfAny, type Targets } from '../../config/index.ts';
import { isKind, SortieError } from '../../errors.ts';
import type { Lane, Race } from '../../model/race.ts';
import type { JobRecord } from '../../model/record.ts';
import type { Snapshot } from '../../model/spec.ts';
import { type SnapshotRequest, snapshotCommit, takeSnapshot } from '../../snapshot/index.ts';
import { withLock } from '../../system/lock.ts';
import { takeFingerprint } from '../background/fingerprint.ts';
import { spectate } from '../background/spectate.ts';
import { summonKeeper } from '../background/summon.ts';
import { checkAndConfirm } from '../checks/index.ts';
import type { Context } from '../context.ts';
import { readSource, sendsCommitAsSnapshot, snapshotRequest } from '../freeze.ts';
import { senderLock } from '../locks.ts';
import { draft } from '../preflight.ts';
import { withdrawAll } from './call-off.ts';
import { concludeWithoutWinner } from './conclude.ts';
import {
  type Contestant,
  enterAgain,
  fieldOf,
  isDecided,
  isLive,
  latestOf,
  newEntry,
  type RaceRecord,
} from './field.ts';
import type { ResolvedLane } from './lanes.ts';

/** After the first cluster has taken the job, the others get this long to be in the first report. */
const STRAGGLERS_MS = 1500;

/** Records a race, starts its referee, and returns once some cluster has accepted an entrant. */
export async function startRace(
  context: Context,
  config: Config,
  { lanes, excluded, switchedOff }: { lanes: ResolvedLane[] } & Pick<Race, 'excluded'> & Pick<Targets, 'switchedOff'>,
  bind: (record: JobRecord) => void,
): Promise<JobRecord> {
  await checkAndConfirm(
    context,
    lanes.map((lane) => draft(config, lane)),
  );
  const frozen = await freezeLanes(context, config, lanes);
  const drafted = draft(config, lanes[0] as ResolvedLane);
  const entries = lanes.map((_, index) => newEntry(drafted.id, index, index));
  const record: RaceRecord = {
    ...drafted,
    git: frozen[0]?.git,
    status: { state: 'submitting', attempt: 1 },
    fingerprint: takeFingerprint(
      context.env,
      lanes.map(({ secrets }) => secrets),
    ),
    race: { lanes: frozen, excluded, switchedOff, isDetached: context.options.detached, entries },
  };
  try {
    return await withLock(senderLock(context, record), () => {
      bind(record);
      context.ledger.add(record);
      return awaitAcceptance(context, record, lanes);
    });
  } catch (error) {
    throw isKind(error, 'interrupted') ? await withdrawAll(context, record) : error;
  }
}

/** Lanes with the same settings for their folder share a snapshot. */
async function freezeLanes(outer: Context, config: Config, lanes: ResolvedLane[]): Promise<Lane[]> {
  const context = outer.notingOnce();
  const requests = lanes.map(({ cluster, spec }) => snapshotRequest(config, cluster, spec));
  const taken = new Map<string, Snapshot>();
  const frozen: Lane[] = [];
  for (const [index, { name, cluster, spec, notes }] of lanes.entries()) {
    for (const note of notes) context.note(note);
    const request = requests[index] as SnapshotRequest;
    const key = JSON.stringify([
      spec.sync,
      Object.keys(spec.links),
      request.limits,
      request.withIgnored,
      request.exclude.filter((path) => isInside(config.project, path)),
    ]);
    const source = await readSource(context, spec);
    const needsCommit = sendsCommitAsSnapshot(await context.backend(cluster), spec);
    if (!taken.has(key) && spec.sync === 'snapshot') taken.set(key, await takeSnapshot(request, context.watcher));
    if (!taken.has(key) && needsCommit && source.git)
      taken.set(key, await snapshotCommit(request, source.git, context.signal));
    frozen.push({
      name,
      cluster,
      spec,
      ...source,
      snapshot: spec.sync === 'snapshot' || needsCommit ? taken.get(key) : undefined,
    });
  }
  return frozen;
}

function isInside(project: string, path: string): boolean {
  return realPathIfAny(path).startsWith(project);
}

async function awaitAcceptance(context: Context, start: RaceRecord, lanes: ResolvedLane[]): Promise<JobRecord> {
  const notesTold = new Map<string, number>();
  const { ledger } = context;
  const askedToLogIn = new Set<number>();
  let deadline = Number.POSITIVE_INFINITY;
  const isEnough = async (record: RaceRecord): Promise<boolean> => {
    const field = latestOf(fieldOf(ledger, record));
    for (const { id, notes = [] } of record.race.entries) {
      for (const note of notes.slice(notesTold.get(id))) context.note(note);
      notesTold.set(id, notes.length);
    }
    // The referee ends a cancelled race only once this process has let go of it.
    if (isDecided(record) || record.cancelRequested) return true;
    const locked = field.find(({ entry }) => entry.refusal?.kind === 'login' && !askedToLogIn.has(entry.lane));
    if (locked && context.mayPrompt && !record.race.switchedOff) {
      askedToLogIn.add(locked.entry.lane);
      if (await logIn(context, locked)) await enterAgain(ledger, record, locked.entry);
      deadline = Number.POSITIVE_INFINITY;
      return false;
    }
    if (field.some(({ record }) => record?.placement)) deadline = Math.min(deadline, performance.now() + STRAGGLERS_MS);
    return performance.now() > deadline || field.every(({ entry, record }) => entry.refusal || record?.placement);
  };
  const secrets = lanes.map((lane) => lane.secrets);
  const record = await spectate(context, start, isEnough, (current) => summonKeeper(context, current, secrets));

  const field = fieldOf(ledger, record);
  if (record.cancelRequested || field.some(({ record }) => record?.placement)) return record;
  const unsure = field.findLast(isLive)?.entry.refusal;
  if (unsure) throw new SortieError(unsure.kind, unsure.message, unsure.hint);
  throw new SortieError('rejected', String((await concludeWithoutWinner(context, record)).status.detail));
}

/** The referee has no terminal, and shares the connection that this opens. */
async function logIn(context: Context, { lane }: Contestant): Promise<boolean> {
  try {
    await (await context.backend(lane.cluster)).connection.connect(context.signal);
    return true;
  } catch (error) {
    if (!isKind(error, 'login', 'unreachable')) throw error;
    return false;
  }
}
