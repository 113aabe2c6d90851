import type { Backend, Observation } from '../../backends/backend.ts';
import type { Discovered } from '../../backends/discovered.ts';
import { messageOf } from '../../errors.ts';
import { mostAttempts } from '../../model/attempts.ts';
import { type Carried, clusterOfCarried, routeOf } from '../../model/carried.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Run } from '../../model/run.ts';
import { isFinal, type Status } from '../../model/status.ts';
import { type Context, clusterKey } from '../context.ts';
import { isolatingFailures } from '../reconcile/isolate.ts';
import { readCarried } from './read.ts';
import { outputDirHere, projectHere } from './results-place.ts';

/** A run that was found on a cluster. `run` is in this machine's terms: its access to the cluster, and its folders. */
export interface Find {
  run: Run;
  carried: Carried;
  isCancelled: boolean;
}

/** A job that was found and not adopted. */
export interface Skipped {
  id: string;
  cluster: string;
  why: string;
}

export type Skip = (id: string, why: string) => void;

/** Reads the records that these runs carry. One that is damaged hides no other. */
export async function readFinds(context: Context, here: Cluster, found: Discovered[], skip: Skip): Promise<Find[]> {
  const finds: Find[] = [];
  for (const { id, record, placement, isCancelled = false } of found) {
    if (record === undefined) continue;
    const carried = await readCarried(id, record);
    const why = 'why' in carried ? carried.why : misfit(here, carried.cluster);
    if (why) skip(id, why);
    else if (!('why' in carried))
      finds.push({ run: { ...runOf(context, here, carried), placement }, carried, isCancelled });
  }
  return finds;
}

function misfit(here: Cluster, { type, route }: Carried['cluster']): string | undefined {
  if (type !== here.type)
    return `it was submitted to a cluster of type ${type}, and ${here.name} has type ${here.type}`;
  const lacksCommand = route === 'cli' && routeOf(here) !== 'cli';
  return lacksCommand ? 'it was submitted through runai. Install that, and leave out route = "api"' : undefined;
}

function runOf({ places }: Context, here: Cluster, carried: Carried): Run {
  const { format: _, owner: __, cluster, spec, submittedAt, ...rest } = carried;
  return {
    ...rest,
    project: projectHere(carried, places.project),
    // A job with a later date would stay the project's latest.
    submittedAt: notAfterNow(submittedAt),
    entrant: rest.entrant && { ...rest.entrant, submittedAt: notAfterNow(rest.entrant.submittedAt) },
    shard: rest.shard && { ...rest.shard, submittedAt: notAfterNow(rest.shard.submittedAt) },
    cluster: clusterOfCarried(here, cluster),
    spec: { ...spec, envFiles: [], outputDir: outputDirHere(carried) },
    status: { state: 'queued', attempt: 1 },
  };
}

function notAfterNow(time: string): string {
  return new Date(Math.min(Date.parse(time), Date.now())).toISOString();
}

/**
 * Gives the finds that their scheduler has accepted, with status and placement. It only reads.
 * The others may be on their way from another machine, and a record of one would have this machine withdraw it.
 */
export async function confirm(context: Context, finds: Find[], skip: Skip): Promise<Find[]> {
  const confirmed: Find[] = [];
  const observe = async (backend: Backend, some: Find[]): Promise<void> => {
    const runs = some.map(({ run }) => run);
    for (const [index, seen] of (await backend.scheduler.observe(runs, context.signal)).entries()) {
      const find = some[index] as Find;
      const why = doubtAbout(find, seen);
      const status: Status = seen.absent ? { state: 'cancelled', attempt: 1, logBytes: 0 } : seen.status;
      if (why) skip(find.run.id, why);
      else confirmed.push({ ...find, run: { ...find.run, status, placement: seen.placement ?? find.run.placement } });
    }
  };
  for (const key of new Set(finds.map(({ run }) => clusterKey(run.cluster)))) {
    const group = finds.filter(({ run }) => clusterKey(run.cluster) === key);
    const backend = await context.backend((group[0] as Find).run.cluster);
    for (const { items, error } of await isolatingFailures(group, (some) => observe(backend, some)))
      for (const { run } of items) skip(run.id, unknownState(messageOf(error)));
  }
  return confirmed;
}

function doubtAbout({ run, carried, isCancelled }: Find, seen: Observation): string | undefined {
  if (seen.staleBecause) return unknownState(seen.staleBecause);
  if (seen.absent && isCancelled) return undefined;
  if (seen.absent || !(seen.placement ?? run.placement))
    return 'it is not in the queue, and has not started. If it is being submitted, adopt again later';
  // Two clusters may share a disk. The wrong one's scheduler would make a live job look dead.
  const { name } = carried.cluster;
  if (name === run.cluster.name || isCancelled || !mayLiveElsewhere(run, seen.status)) return undefined;
  return `it was submitted to ${name}, and this scheduler does not have it. If they are one cluster, call it ${name} here too`;
}

function mayLiveElsewhere({ spec }: Run, status: Status): boolean {
  return (status.tasks ?? [status]).some(
    ({ state, attempt, overSince }) =>
      overSince || state === 'lost' || (isFinal(state) && state !== 'succeeded' && attempt < (mostAttempts(spec) ?? 0)),
  );
}

function unknownState(cause: string): string {
  return `its state could not be read (${cause.replace(/\.$/, '')})`;
}
