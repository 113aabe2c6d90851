import type { Backend } from '../backends/backend.ts';
import { isConfigured, loadConfig, resolveCluster } from '../config/index.ts';
import { isKind, isSetback, usageError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import { needsQueries } from '../model/needs.ts';
import { jobsOf } from '../model/pipeline.ts';
import { publicId } from '../model/race.ts';
import { asRun, lanesOf, type RunRecord } from '../model/record.ts';
import { isFinal, type Status } from '../model/status.ts';
import { sweepIdOf } from '../model/tasks.ts';
import { removeUnusedPacks } from '../snapshot/index.ts';
import { type Context, groupByCluster, type Options, withContext } from './context.ts';
import { forgetFacts } from './race/course.ts';
import { earlierRunsOf, isDecided, isFallback, lastRunOr, raceOf, runsOf } from './race/entrants.ts';
import { reach } from './reach.ts';
import { refresh } from './reconcile/observe.ts';
import { logCopyBytes, publishLog } from './results/log-copy.ts';
import { OutputFolder } from './results/output-folder.ts';
import { type Clearance, clearForRemoval, type Hold, isAllPulled } from './results/removal.ts';

export interface GcOptions extends Options {
  /** Only these jobs. By default, those of all projects. */
  ids?: string[];
  /** Only on this cluster. */
  on?: string;
  /** Also remove finished jobs whose files are not all downloaded. */
  force?: boolean;
  /** As `force`, but only for a job with `autoPull` whose files have all been downloaded, whatever became of them since. */
  forceIfPulled?: boolean;
  dryRun?: boolean;
}

export interface GcResult {
  removed: { id: string; cluster: string }[];
  kept: ({ id: string; cluster: string } & Omit<Hold, 'error'>)[];
  /** What kept a cluster, or a job on it, from being cleaned. */
  failed: { cluster: string; error: string }[];
  /** The size of the snapshots removed from this machine. */
  localBytes: number;
}

/** Frees space. A job's folder goes only once the job is over and all that it wrote is verified to be downloaded. */
export function gc(options: GcOptions = {}): Promise<GcResult> {
  return withContext(options, async (context) => {
    const { ledger } = context;
    const asked = options.ids?.length ? options.ids.flatMap((id) => jobsOf(ledger, context.findWhole(id))) : undefined;
    const task = asked?.find((record) => record.task !== undefined);
    if (task) throw usageError('gc takes a whole sweep.', `Try: sortie gc ${sweepIdOf(task.id)}`);
    // A race's entrants and a sweep's shards have records of their own.
    const jobs = asked ?? ledger.all().filter(({ kind }) => kind !== 'race' && kind !== 'spread');
    const named = jobs.flatMap((job) => (job.kind === 'held' ? asRun(job) : runsOf(ledger, job)));
    // The keeper removes a race's losers, and until the decision it needs their folders.
    const undecided = ledger
      .tended()
      .flatMap((job) => (job.kind === 'race' && isDecided(job) && !job.race.moves ? [] : lanesOf(job)));
    const isLeftToKeeper = (run: RunRecord): boolean => {
      const race = raceOf(ledger, run)?.race;
      if (!race || race.winner === run.id) return false;
      // The job's next attempt goes on from this run's folder.
      if (!race.winner && race.leg?.holder === run.id) return true;
      return !options.force && !earlierRunsOf(ledger, run).some(({ id }) => id === run.id);
    };
    const chosen = named.filter(
      (run) => !run.removed && !isLeftToKeeper(run) && (options.on ?? run.cluster.name) === run.cluster.name,
    );
    const isForced = (record: RunRecord): boolean =>
      Boolean(options.force || (options.forceIfPulled && isAllPulled(record)));
    const groups = [true, false].flatMap((force) =>
      groupByCluster(chosen.filter((record) => isForced(record) === force)).map((group) => ({ ...group, force })),
    );
    // A cluster with no job left can still hold what `sync` sent.
    if (options.on && !groups.length) {
      const config = loadConfig(options);
      const cluster = resolveCluster(config, options.on);
      if (!isConfigured(config, options.on)) await reach(context, config, cluster);
      groups.push({ cluster, records: [], force: Boolean(options.force) });
    }

    const result: GcResult = { removed: [], kept: [], failed: [], localBytes: 0 };
    const gone = new Set<string>();
    await Promise.all(
      groups.map(({ cluster, records, force }) =>
        cleanCluster(context, cluster, records, { ...options, force }, result, gone),
      ),
    );
    const needed = [...ledger.all().filter((record) => !record.removed && !gone.has(record.id)), ...undecided];
    const packs = new Set(needed.flatMap(({ snapshot }) => snapshot?.packs.map(({ name }) => name) ?? []));
    const { bytes } = await removeUnusedPacks(context.places.home, packs, { dryRun: Boolean(options.dryRun) });
    // A job that has moved may have several folders on one cluster.
    const isWhole = ({ id, cluster }: GcResult['removed'][number]): boolean =>
      !result.kept.some((kept) => kept.id === id && kept.cluster === cluster);
    return { ...result, removed: result.removed.filter(isWhole), localBytes: bytes };
  });
}

async function cleanCluster(
  context: Context,
  cluster: Cluster,
  records: RunRecord[],
  options: GcOptions,
  result: GcResult,
  gone: Set<string>,
): Promise<void> {
  try {
    const backend = await context.backend(cluster);
    await refresh(context, records);
    const current: RunRecord[] = [];
    const isNeeded = (run: RunRecord): boolean => isFallback(context.ledger, run);
    for (const known of records)
      current.push(
        options.force ? await giveUpIfOver(context, backend, known, options.dryRun) : context.ledger.reread(known),
      );
    for (const run of current.filter((each) => isFinal(each.status.state) && isNeeded(each)))
      result.kept.push({ id: publicId(run), cluster: cluster.name, why: 'its job may have to go on from this folder' });
    const free = current.filter((each) => !isFinal(each.status.state) || !isNeeded(each));
    const clearances = await clearForRemoval(context, backend, free, { force: options.force });
    if (!options.dryRun && !options.force) for (const clearance of clearances) await noteVerified(context, clearance);
    if (!options.dryRun) await removeCleared(backend, clearances);
    for (const { record, hold, losses } of clearances) {
      if (hold) {
        const { error, ...told } = hold;
        result.kept.push({ id: publicId(record), cluster: cluster.name, ...told });
        if (error && !result.failed.some((failure) => failure.error === error.message))
          result.failed.push({ cluster: cluster.name, error: error.message });
        continue;
      }
      gone.add(record.id);
      // Several runs of one job may be on one cluster.
      if (!result.removed.some((each) => each.id === publicId(record) && each.cluster === cluster.name))
        result.removed.push({ id: publicId(record), cluster: cluster.name });
      if (options.dryRun) continue;
      // Unless forced, the log was just seen to be downloaded, though no `wait` may have said so.
      const logBytes = options.force ? (record.logHomeBytes ?? record.status.logBytes) : (logCopyBytes(record) ?? 0);
      await context.ledger.apply(record, { type: 'removed', logBytes, losses });
      // The runs of a job that has moved share a journal.
      const race = record.entrant?.moves && raceOf(context.ledger, record);
      const others = race ? [lastRunOr(context.ledger, race), ...earlierRunsOf(context.ledger, race)] : [];
      if (others.every(({ removed }) => removed)) new OutputFolder(context.places.home, record).forget();
      if (record.entrant && raceOf(context.ledger, record)?.race.isSettled) forgetFacts(context, record.entrant.id);
    }
  } catch (error) {
    if (!isSetback(error)) throw error;
    result.failed.push({ cluster: cluster.name, error: error.message });
  }
}

/** Before the removal, or a command that finds the folder gone a moment later would take that for a loss. */
async function noteVerified({ ledger }: Context, { record, hold, losses }: Clearance): Promise<void> {
  if (hold || losses?.lostResults || record.lostResults || (record.collected && record.logHomeBytes !== undefined))
    return;
  await publishLog(record);
  await ledger.apply(record, { type: 'verified', logBytes: logCopyBytes(record) ?? 0 });
}

/** A job that no longer runs, and whose end its cluster can no longer tell, would otherwise stay stale for ever. */
async function giveUpIfOver(
  context: Context,
  backend: Backend,
  known: RunRecord,
  dryRun?: boolean,
): Promise<RunRecord> {
  const record = context.ledger.reread(known);
  if (!needsQueries(record) || isFinal(record.status.state) || !record.staleBecause) return record;
  const [seen] = await backend.scheduler.observe([record], context.signal);
  if (!seen?.isOver) return record;
  const status: Status = {
    ...record.status,
    state: 'lost',
    detail: 'Its folder went before its end was read.',
    endedAt: context.clock.time(),
  };
  return dryRun ? { ...record, status } : context.ledger.apply(record, { type: 'reported', status });
}

/** Gives a hold to each clearance whose job stays after all. One job's failure does not keep the others. */
async function removeCleared(backend: Backend, clearances: Clearance[]): Promise<void> {
  const cleared = new Map(clearances.flatMap((each) => (each.hold ? [] : [[each.record.id, each] as const])));
  const seals = new Map([...cleared].flatMap(([id, { seal }]) => (seal ? [[id, seal] as const] : [])));
  const keep = (id: string, hold: Hold): unknown => Object.assign(cleared.get(id) ?? {}, { hold });
  const remove = async (records: RunRecord[]): Promise<void> => {
    try {
      await backend.files.remove(records, { seals, onKept: (id, why, error) => keep(id, { why, error }) });
    } catch (error) {
      if (!isKind(error, 'cluster', 'rejected') || !records[0]) throw error;
      if (records.length === 1) keep(records[0].id, { why: 'it could not be removed', error });
      else for (const record of records) await remove([record]);
    }
  };
  await remove([...cleared.values()].map(({ record }) => record));
}
