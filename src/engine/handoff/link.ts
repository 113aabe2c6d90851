import { usageError } from '../../errors.ts';
import type { Cluster } from '../../model/cluster.ts';
import { FROM_VARIABLE, type Handoff, variableForNeed, WORK } from '../../model/handoff.ts';
import { publicId } from '../../model/race.ts';
import { nodeCount } from '../../model/ranks.ts';
import { isRun, type JobRecord, type Lookup, lanesOf } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import type { JobSpec } from '../../model/spec.ts';
import { isFinal } from '../../model/status.ts';
import { isArray, taskIds } from '../../model/sweep.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import { keepsFiles } from '../../model/workspace.ts';
import { projectPrefix } from '../../runner/job-files.ts';
import { groupBy } from '../../text/groups.ts';
import { formatRanges } from '../../text/ranges.ts';
import { runsLeftBehind } from '../race/entrants.ts';
import { hasTaskFolders, originsOf, sourceOf } from './origins.ts';

/** An earlier job whose files a spec asks for. */
export interface Source {
  by: 'resumes' | 'from' | 'forEach' | 'needs';
  into: string;
  record: JobRecord;
}

/** Those of `resumes` first: where only one folder can be read in place, it is the one with the checkpoints. */
export function sourcesOf(
  { resumes, from, forEach, needs = {} }: JobSpec,
  find: (word: string) => JobRecord,
): Source[] {
  if (from !== undefined && forEach !== undefined)
    throw usageError(`--from and --for-each both set ${FROM_VARIABLE}.`, 'Leave one out.');
  const needed = Object.entries(needs);
  for (const [variable, alike] of groupBy(Object.keys(needs), variableForNeed))
    if (alike.length > 1) throw usageError(`${alike.join(' and ')} would both be ${variable}.`, 'Rename one of them.');
  const isOnlyNeed = needed.length === 1 && from === undefined && forEach === undefined;
  const asked: [Source['by'], string, string | undefined][] = [
    ['resumes', WORK, resumes],
    ['from', FROM_VARIABLE, from],
    ['forEach', FROM_VARIABLE, forEach],
    ...needed.map(([name, id]): [Source['by'], string, string] => ['needs', variableForNeed(name), id]),
    ['needs', FROM_VARIABLE, isOnlyNeed ? needed[0]?.[1] : undefined],
  ];
  return asked.flatMap(([by, into, word]) => (word === undefined ? [] : { by, into, record: find(word) }));
}

/** Whether the job may yet end up on another cluster, or under another id, than its record has now. */
export function mayMove(record: JobRecord): boolean {
  if (record.kind === 'race' || record.kind === 'spread') return true;
  return !isFinal(record.status.state) && Boolean(record.entrant?.moves || record.shard);
}

/** Decides how each source's files reach the job, and refuses those that cannot. */
export function linkHandoffs(ledger: Lookup, job: Submission, sources: Source[], anywhere: boolean): Handoff[] {
  const inPlace = new Set<string>();
  return sources.flatMap(({ by, into, record }): Handoff | [] => {
    const { id, project, submittedAt, task } = record;
    const isPerTask = (by === 'forEach' || by === 'resumes') && hasTaskFolders(record);
    const globs = into === WORK ? job.spec.checkpoint : undefined;
    const handoff: Handoff = { id, project, submittedAt, task, into, globs, isPerTask: isPerTask || undefined };
    if (isPerTask) refuseUnlikeSweeps(job, record);
    if (into === WORK && sharesWorkdir(job, record)) return [];
    const { origins, unstarted } = originsOf(ledger, job, handoff);
    if (isFinal(record.status.state) && !origins.length) {
      if (into === WORK) return [];
      throw usageError(`${publicId(record)} never ran, so it has no folder.`, `See: sortie status ${publicId(record)}`);
    }
    if (!keepsFiles(job.cluster))
      throw usageError(
        `${job.cluster.name} has no workspace, so it has no place for the files of ${publicId(record)}.`,
        'Set workspace for it.',
      );
    // The runner cannot follow a job that never started to the one that it was to resume.
    const isIndirect =
      origins.some(({ run }) => run.id !== sweepIdOf(id) || runsLeftBehind(ledger, run, handoff).length) ||
      (into === WORK && unstarted.length > 0 && record.spec.resumes !== undefined && isRun(record));
    const hasRoom = !readsOneInPlace(job.cluster) || inPlace.size === 0 || inPlace.has(id);
    if (anywhere || isIndirect || !hasRoom || !canReadInPlace(job, record, by)) return travelling(job, record, handoff);
    inPlace.add(id);
    const tasks = hasTaskFolders(record) && !isPerTask ? formatRanges(taskIds(record.spec)) : undefined;
    // The tasks of an array share its folder.
    const whole = isArray(record.spec) && { id: sweepIdOf(id), task: undefined };
    return { ...handoff, ...whole, inPlace: { prefix: projectPrefix(record), tasks } };
  });
}

function travelling({ cluster }: Submission, record: JobRecord, handoff: Handoff): Handoff {
  const id = publicId(record);
  if (record.spec.sync === 'none' && record.cluster.name !== cluster.name)
    throw usageError(
      `${id} worked in ${record.spec.workdir} on ${record.cluster.name}, which is no folder of its own, so that does not travel.`,
      `Add --on ${record.cluster.name}, or bring over what is needed with sortie copy.`,
    );
  const bare = [record, ...lanesOf(record)].find((place) => !keepsFiles(place.cluster));
  if (bare && !(isRun(record) ? record.released || record.removed : isFinal(record.status.state)))
    throw usageError(
      `${bare.cluster.name} has no workspace, so it keeps no folder of ${id}.`,
      `Submit this job once the files are downloaded: sortie wait ${id}`,
    );
  return handoff;
}

/** Under `sync = "none"` a job's files are in its workdir, where a resumed job finds them as they are. */
function sharesWorkdir({ spec, cluster }: Submission, earlier: JobRecord): boolean {
  if (spec.sync !== 'none' && earlier.spec.sync !== 'none') return false;
  if (spec.sync === earlier.spec.sync && spec.workdir === earlier.spec.workdir && cluster.name === earlier.cluster.name)
    return true;
  const id = publicId(earlier);
  throw earlier.spec.sync === 'none'
    ? usageError(
        `${id} worked in ${earlier.spec.workdir} on ${earlier.cluster.name}, where its files cannot be told from others, so it can only be resumed there.`,
        'Keep its cluster and workdir, or bring over what is needed with sortie copy.',
      )
    : usageError(`With --sync none, the files of ${id} would overwrite those in ${spec.workdir}.`, 'Leave that out.');
}

function refuseUnlikeSweeps({ spec }: Submission, earlier: JobRecord): void {
  const theirs = new Set(taskIds(earlier.spec));
  const strange = taskIds(spec).filter((task) => !theirs.has(task));
  if (spec.sweep && !strange.length) return;
  const lack = spec.sweep ? `has no task ${formatRanges(strange)}` : 'is a sweep, and each of its tasks has a folder';
  throw usageError(`${earlier.id} ${lack}.`, `Name one, as in ${earlier.id}.${[...theirs][0]}`);
}

/** A pod can count on only one other job's volume, and of several machines only one need have a folder. */
function readsOneInPlace(cluster: Cluster): boolean {
  return hasOwnVolumes(cluster) || (cluster.type === 'ssh' && cluster.ssh.length > 1);
}

function canReadInPlace({ cluster, spec }: Submission, earlier: JobRecord, by: Source['by']): boolean {
  if (mayMove(earlier) || earlier.removed || diskOf(cluster) !== diskOf(earlier.cluster)) return false;
  if (!('autoWorkspace' in cluster) || !cluster.autoWorkspace) return true;
  const isReleased = isRun(earlier) && earlier.released && !earlier.spec.pod?.keep;
  if (isReleased || nodeCount(earlier.spec) > 1) return false;
  // For --from, a sweep goes to one node sooner than have the folder travel.
  const isOnOneNode = nodeCount(spec) === 1 && (!spec.sweep || !cluster.autoWorkspace.isShareable || by === 'from');
  return isOnOneNode || hasShareableVolume(earlier);
}

/** The job's cluster, with its tasks tied to one node if they mount a volume that is for one node at a time. */
export function clusterForHandoffs(ledger: Lookup, { cluster, spec, handoffs }: Submission): Cluster {
  const mounted = handoffs?.find(({ inPlace }) => inPlace);
  const earlier = mounted && spec.sweep && sourceOf(ledger, mounted);
  if (!earlier || hasShareableVolume(earlier) || !('autoWorkspace' in cluster) || !cluster.autoWorkspace?.isShareable)
    return cluster;
  return { ...cluster, autoWorkspace: { ...cluster.autoWorkspace, isShareable: false } };
}

function hasShareableVolume({ cluster, spec }: JobRecord): boolean {
  return Boolean(spec.sweep && 'autoWorkspace' in cluster && cluster.autoWorkspace?.isShareable);
}

export function hasOwnVolumes(cluster: Cluster): boolean {
  return 'autoWorkspace' in cluster && cluster.autoWorkspace !== undefined;
}

/** The same for two jobs whose folders are in one root, or on volumes that one pod can mount. */
export function diskOf(cluster: Cluster): string {
  const storage = 'workspacePath' in cluster ? [cluster.workspace, hasOwnVolumes(cluster), cluster.namespace] : [];
  return JSON.stringify([cluster.type, cluster.name, cluster.root, ...storage]);
}
