import { FolderMissing, type OutputFile } from '../../backends/backend.ts';
import type { Disks } from '../../backends/handoff/disks.ts';
import { type Contents, lookAtFolders } from '../../backends/handoff/look.ts';
import type { Place } from '../../backends/place.ts';
import { SortieError, usageError } from '../../errors.ts';
import type { Cluster } from '../../model/cluster.ts';
import { inheritanceOf } from '../../model/handoff.ts';
import { publicId } from '../../model/race.ts';
import type { RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { backoff } from '../../system/time.ts';
import type { Context } from '../context.ts';
import type { InventoryEntry } from '../results/inventory.ts';
import { lagWindow } from '../results/lag.ts';
import { nameFiles } from '../results/losses.ts';
import { wholeCopyOf } from './home-copy.ts';
import type { Origin } from './origins.ts';

/** Job folders in one root. A job whose ranks have a folder each has a layer for each, of which the first counts most. */
export interface Layer {
  root: Place;
  folders: Map<string, Contents>;
}

/** The files of an origin: on its cluster, or else those that it wrote, on this machine. */
export type Found = { layers: Layer[] } | { copies: InventoryEntry[] };

/** Without it, a whole folder is wanted. With it, those of the job's own files that it takes. */
export type Wanted = ((path: string) => boolean) | undefined;

export async function disksOf(context: Context, cluster: Cluster): Promise<Disks> {
  const disks = await (await context.backend(cluster)).files.openDisks?.();
  if (!disks) throw usageError(`${cluster.name} cannot hand one job's files to another.`, 'Name another cluster.');
  return disks;
}

/** It throws `FolderMissing` if the files are in neither place. */
export async function findFiles(context: Context, origin: Origin, wanted: Wanted): Promise<Found> {
  const { run } = origin;
  let onCluster = `gc has removed the folder of ${publicId(run)} from ${run.cluster.name}.`;
  try {
    if (!run.removed) return { layers: await findOnCluster(context, origin, wanted) };
  } catch (error) {
    // A copy stands in only for a folder that sortie has let go. A job on the cluster would read a damaged one.
    if (!(error instanceof FolderMissing) || !run.released) throw error;
    onCluster = error.message;
  }
  const copies = wholeCopyOf(context, origin, wanted);
  if (typeof copies !== 'string') return { copies };
  throw new FolderMissing(`${onCluster} ${copies}`, `Run ${publicId(run)} again.`);
}

async function findOnCluster(context: Context, { run, parts }: Origin, wanted: Wanted): Promise<Layer[]> {
  const { signal, clock } = context;
  const roots = await (await disksOf(context, run.cluster)).rootsOf(run, signal);
  const names = [...new Set(parts.map(({ name }) => name))];
  // A run that is between two attempts has no time of its end.
  const ended = isFinal(run.status.state) ? run : { ...run, endSeenAt: new Date().toISOString() };
  const mayLag = lagWindow(await context.backend(run.cluster), ended);
  const look = async (root: Place, rank: number): Promise<Layer> => {
    for (let tries = 0; ; await clock.sleep(backoff(tries++, 200, 5000), signal)) {
      const { folders, gaps } = await lookAtFolders(root, run, names, wanted || rank ? 'written' : 'whole', signal);
      if (gaps[0])
        throw new SortieError(
          'cluster',
          `${root.name}: the folder of ${publicId(run)} cannot be read whole: ${gaps[0]}`,
        );
      const missing = [...folders.values()]
        .flatMap((each) => each.missing)
        .filter(({ path }) => wanted?.(path) ?? true);
      if ((missing.length || folders.size < names.length) && mayLag()) continue;
      // A later rank's pod may have ended before it made a folder.
      const judged = rank ? names.filter((name) => folders.get(name)?.wasReady) : names;
      const loss = judged.map((name) => lossOf(run, name, folders.get(name), wanted)).find(Boolean);
      if (loss) throw new FolderMissing(loss, `Run ${publicId(run)} again.`);
      if (missing.length) context.note(`${lossText(run, missing)} The job gets the rest.`);
      return { root, folders };
    }
  };
  return Promise.all(roots.map(look));
}

/** Why a folder cannot be handed on. A purge takes the oldest checkpoints first, and a job can go on without those. */
function lossOf(run: RunRecord, name: string, contents: Contents | undefined, wanted: Wanted): string | undefined {
  const where = run.cluster.name;
  if (!contents) return `The folder of ${name} is no longer on ${where}.`;
  const hasSome = wanted && contents.files.some(({ path }) => wanted(path));
  if (contents.isPurged && !hasSome && run.spec.sync !== 'none')
    return `A purge on ${where} has taken files from the folder of ${name}.`;
  const missing = contents.missing.filter(({ path }) => wanted?.(path) ?? true);
  if (missing.length && !hasSome) return lossText(run, missing);
  if (contents.wasReady || run.spec.sync === 'none') return undefined;
  if (inheritanceOf(run)) return `${name} ended before it had got the files of the job that it resumes.`;
  return wanted ? undefined : `${name} ended before its folder was made.`;
}

function lossText(run: RunRecord, missing: OutputFile[]): string {
  return `${run.cluster.name} no longer has ${nameFiles(missing)} as ${publicId(run)} left ${missing.length === 1 ? 'it' : 'them'}.`;
}
