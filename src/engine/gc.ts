import { type Backend, FolderMissing } from '../backends/backend.ts';
import { isConfigured, loadConfig, resolveCluster } from '../config/index.ts';
import type { Cluster } from '../job/cluster.ts';
import { isSetback, usageError } from '../job/errors.ts';
import { countOf } from '../job/format.ts';
import { publicId } from '../job/race.ts';
import type { JobRecord } from '../job/record.ts';
import { addingGlobs } from '../job/spec.ts';
import { isFinal, type Status } from '../job/status.ts';
import { isSweep, sweepIdOf } from '../job/tasks.ts';
import { removeUnusedPacks } from '../snapshot/index.ts';
import { type Context, groupByCluster, type Options, withContext } from './context.ts';
import { forgetFacts } from './race/course.ts';
import { fieldOf, isDecided, isLoserSoFar, isRace } from './race/field.ts';
import { reach } from './reach.ts';
import { refresh } from './refresh.ts';
import { hasOutputs, openOutputs } from './results/collect.ts';
import { logCopyBytes } from './results/log-copy.ts';
import { OutputFolder } from './results/output-folder.ts';
import { advance } from './transitions.ts';

export interface GcOptions extends Options {
  /** Only these jobs. By default, those of all projects. */
  ids?: string[];
  /** Only on this cluster. */
  on?: string;
  /** Also remove finished jobs whose log or outputs are not home. */
  force?: boolean;
  dryRun?: boolean;
}

export interface GcResult {
  removed: { id: string; cluster: string }[];
  kept: { id: string; cluster: string; why: string }[];
  /** Clusters that could not be cleaned. */
  failed: { cluster: string; error: string }[];
  /** The size of the snapshots removed from this machine. */
  localBytes: number;
}

/** Frees space. A job's folder goes only once the job is over and all that it wrote is verified to be home. */
export function gc(options: GcOptions = {}): Promise<GcResult> {
  return withContext(options, async (context) => {
    const everything = (): JobRecord[] => context.ledger.readAll(context.ledger.entries().map(({ file }) => file));
    const withEntrants = (record: JobRecord): JobRecord[] => {
      if (record.task !== undefined)
        throw usageError('gc takes a whole sweep.', `Try: sortie gc ${sweepIdOf(record.id)}`);
      return isRace(record) ? fieldOf(context.ledger, record).flatMap(({ record }) => record ?? []) : [record];
    };
    const named = options.ids?.length ? options.ids.flatMap((id) => withEntrants(context.find(id))) : everything();
    // A race's referee removes its losers, and until the decision it needs their folders.
    const undecided = context.ledger.tended().filter((race) => isRace(race) && !isDecided(race));
    const isLeftToReferee = (record: JobRecord): boolean =>
      isRace(record) || (!options.force && isLoserSoFar(context.ledger, record));
    const chosen = named.filter(
      (record) =>
        !record.removed && !isLeftToReferee(record) && (options.on ?? record.cluster.name) === record.cluster.name,
    );
    const groups = groupByCluster(chosen);
    // A cluster with no job left can still hold what `sync` sent.
    if (options.on && !groups.length) {
      const config = loadConfig(options);
      const cluster = resolveCluster(config, options.on);
      if (!isConfigured(config, options.on)) await reach(context, config, cluster);
      groups.push({ cluster, records: [] });
    }

    const result: GcResult = { removed: [], kept: [], failed: [], localBytes: 0 };
    await Promise.all(groups.map(({ cluster, records }) => cleanCluster(context, cluster, records, options, result)));
    const gone = new Set(result.removed.map(({ id }) => id));
    const needed = [
      ...everything().filter((record) => !record.removed && !gone.has(publicId(record))),
      ...undecided.flatMap(({ race }) => race?.lanes ?? []),
    ];
    const packs = new Set(needed.flatMap(({ snapshot }) => snapshot?.packs.map(({ name }) => name) ?? []));
    result.localBytes = (
      await removeUnusedPacks(context.places.home, packs, { dryRun: Boolean(options.dryRun) })
    ).bytes;
    return result;
  });
}

async function cleanCluster(
  context: Context,
  cluster: Cluster,
  records: JobRecord[],
  options: GcOptions,
  result: GcResult,
): Promise<void> {
  try {
    const backend = await context.backend(cluster);
    await refresh(context, records);
    const heirs = [...context.ledger.open(), ...context.ledger.tended()].filter(({ status }) => !isFinal(status.state));
    const removable: JobRecord[] = [];
    for (const known of records) {
      const record = options.force
        ? await giveUpIfOver(context, backend, known, options.dryRun)
        : context.ledger.reread(known);
      const { state } = record.status;
      const heir = heirs.find(({ from }) => sweepIdOf(from?.id ?? '') === record.id);
      const why =
        (!isFinal(state) && `it is ${state}`) ||
        (heir && `${heir.id} needs its folder, by --from`) ||
        (!options.force && (await whatIsNotHome(context, backend, record)));
      if (why) result.kept.push({ id: publicId(record), cluster: cluster.name, why });
      else removable.push(record);
    }
    if (!options.dryRun) await backend.remove(removable);
    for (const record of removable) {
      result.removed.push({ id: publicId(record), cluster: cluster.name });
      if (options.dryRun) continue;
      // Unless forced, the log was just seen to be home, though no `wait` may have said so.
      const logHomeBytes = options.force
        ? (record.logHomeBytes ?? record.status.logBytes)
        : (logCopyBytes(record) ?? 0);
      await context.ledger.update(record, () => ({ removed: true, logHomeBytes }));
      new OutputFolder(context.places.home, record).forget();
      if (record.entrant && context.ledger.related(record, record.entrant)?.race?.isSettled)
        forgetFacts(context, record.entrant.id);
    }
  } catch (error) {
    if (!isSetback(error)) throw error;
    result.failed.push({ cluster: cluster.name, error: error.message });
  }
}

/** A job that no longer runs, and whose end its cluster can no longer tell, would otherwise stay stale for ever. */
async function giveUpIfOver(
  context: Context,
  backend: Backend,
  known: JobRecord,
  dryRun?: boolean,
): Promise<JobRecord> {
  const record = context.ledger.reread(known);
  if (isFinal(record.status.state) || !record.staleBecause) return record;
  const [seen] = await backend.observe([record], context.signal);
  if (!seen?.isOver) return record;
  const status: Status = {
    ...record.status,
    state: 'lost',
    detail: 'Its folder went before its end was read.',
    endedAt: new Date().toISOString(),
  };
  return dryRun ? { ...record, status } : context.ledger.update(record, (current) => advance(current, status));
}

async function whatIsNotHome(context: Context, backend: Backend, record: JobRecord): Promise<string | undefined> {
  try {
    const folder = new OutputFolder(context.places.home, record);
    const outputs = await openOutputs(context, backend, record);
    const { files } = outputs;
    const asked =
      backend.capabilities.keepsFiles && record.status.state === 'succeeded' ? addingGlobs(record.spec.outputs) : [];
    if (asked.length && !hasOutputs(record, outputs))
      return `nothing matches its --outputs ${asked.join(' ')}, so its results are perhaps not home`;
    const away = files.filter((file) => !folder.has(file));
    if (away.length) return `${countOf(away.length, 'output')} not home, such as ${away[0]?.path}`;
    const changed = files.find((file) => !folder.hasIntact(file));
    if (changed) return `${changed.path} has changed since it came home. Remove it and pull again, or use --force`;
    if (isSweep(record)) return undefined;
    const copied = logCopyBytes(record) ?? 0;
    if (copied < (record.status.logBytes ?? 0)) return 'its log is not home';
    for await (const _ of backend.readLog(record, copied, context.signal)) return 'its log is not home';
    return undefined;
  } catch (error) {
    if (error instanceof FolderMissing) return undefined;
    throw error;
  }
}
