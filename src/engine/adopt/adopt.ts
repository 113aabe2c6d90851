import { join } from 'node:path';
import { type Config, loadConfig } from '../../config/index.ts';
import { type ErrorKind, isSetback } from '../../errors.ts';
import type { Cluster } from '../../model/cluster.ts';
import { withoutShard } from '../../model/id.ts';
import { publicId, raceIdOf } from '../../model/race.ts';
import { countOf } from '../../text/format.ts';
import { resolveAll } from '../clusters.ts';
import { type Context, type Options, withContext } from '../context.ts';
import type { Job } from '../job.ts';
import { reach } from '../reach.ts';
import { RUNS_FOLDER } from '../results/output-dir.ts';
import { recordRuns } from './records.ts';
import { confirm, type Find, readFinds, type Skip, type Skipped } from './search.ts';

export interface Adopted {
  /** The jobs that are new to this machine, oldest first. */
  jobs: Job[];
  /** How many of those that were found it knew already. */
  known: number;
  /** How many carry no record, as an older release submitted them. */
  withoutRecord: number;
  skipped: Skipped[];
  /** The clusters that could not be searched. One that fails does not stop the others. */
  failed: { cluster: string; kind: ErrorKind; message: string; hint?: string }[];
}

/** By id, as two clusters may share a root. */
interface Tally extends Pick<Adopted, 'skipped' | 'failed'> {
  known: Set<string>;
  withoutRecord: Set<string>;
}

export function adoptFrom(names: string[], options: Options & { dryRun?: boolean }): Promise<Adopted> {
  return withContext({ ...options, changesNothing: options.dryRun }, async (context) => {
    const config = loadConfig(options);
    const enabled = config.clusterNames.filter((name) => config.clusters.get(name)?.isEnabled);
    const clusters = resolveAll(config, names.length ? names : [...enabled, 'local']);
    const tally: Tally = { known: new Set(), withoutRecord: new Set(), skipped: [], failed: [] };
    const found = await Promise.all(clusters.map((cluster) => search(context, config, cluster, tally)));
    const finds = onceEach(found.flat());
    const runs = finds.map(({ run }) => run);
    const record = (): Promise<Job[]> => recordRuns(context, runs, Boolean(options.dryRun));
    const jobs = await context.lock('adopt', 'all').hold(record, context.signal);

    const moved = new Set(finds.flatMap(({ run, carried }) => (run.project === carried.project ? [] : publicId(run))))
      .size;
    if (moved)
      context.note(
        `This machine lacks the project of ${countOf(moved, 'job')}. Results go to ${join(context.places.project, RUNS_FOLDER)}.`,
      );
    const taken = new Set(runs.map(({ id }) => id));
    return {
      jobs,
      known: tally.known.size,
      withoutRecord: tally.withoutRecord.size,
      skipped: tally.skipped.filter(({ id }) => !taken.has(id)),
      failed: tally.failed,
    };
  });
}

async function search(context: Context, config: Config, cluster: Cluster, tally: Tally): Promise<Find[]> {
  const skip: Skip = (id, why) => tally.skipped.push({ id, cluster: cluster.name, why });
  try {
    const backend = await reach(context, config, cluster);
    const here = await context.survey(cluster);
    const found = await backend.scheduler.discover(context.signal);
    // After the search: a job is in the ledger before it is on its cluster.
    const known = new Set(context.ledger.entries().map(({ id }) => id));
    for (const { id, record } of found) {
      if (known.has(id)) tally.known.add(raceIdOf(withoutShard(id)));
      else if (record === undefined) tally.withoutRecord.add(id);
    }
    const unknown = found.filter(({ id }) => !known.has(id));
    return await confirm(context, await readFinds(context, here, unknown, skip), skip);
  } catch (error) {
    if (!isSetback(error)) throw error;
    tally.failed.push({ cluster: cluster.name, kind: error.kind, message: error.message, hint: error.hint });
    return [];
  }
}

/** Oldest first. A job that several clusters show goes to the one with the name that it was submitted to, else the first. */
function onceEach(finds: Find[]): Find[] {
  const chosen = new Map<string, Find>();
  for (const find of finds)
    if (!chosen.has(find.run.id) || find.run.cluster.name === find.carried.cluster.name) chosen.set(find.run.id, find);
  return [...chosen.values()].sort((a, b) => a.run.submittedAt.localeCompare(b.run.submittedAt));
}
