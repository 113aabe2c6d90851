import { SortieError, usageError } from '../errors.ts';
import { publicId } from '../model/race.ts';
import { isRun, type JobRecord, type Lookup } from '../model/record.ts';
import type { Predecessor, Submission } from '../model/run.ts';
import type { JobSpec } from '../model/spec.ts';
import { isFinal } from '../model/status.ts';
import { isArray, taskCount, taskIds } from '../model/sweep.ts';
import { isSweep, sweepIdOf } from '../model/tasks.ts';
import { projectPrefix } from '../runner/job-files.ts';
import { formatRanges } from '../text/ranges.ts';
import type { Context } from './context.ts';
import { winnerOr } from './race/entrants.ts';

type Wait = { record: JobRecord; isAnyEnd: boolean };

/**
 * The jobs that this one waits for: those of `--after`, and that of `--from` unless `--after` covers it.
 * A job may go on from one that is known to have failed, but not from one that died with no exit record.
 */
export function waitsOf(context: Context, { after = [], from }: JobSpec): Wait[] {
  const find = (word: string): JobRecord => winnerOr(context.ledger, context.find(word));
  const waits = after.map(({ job, isAnyEnd }) => ({ record: find(job), isAnyEnd }));
  const source = from === undefined ? undefined : find(from);
  if (!source || waits.some(({ record }) => [source.id, sweepIdOf(source.id)].includes(record.id))) return waits;
  const { state } = source.status;
  return isFinal(state) && state !== 'lost' ? waits : [...waits, { record: source, isAnyEnd: false }];
}

/** Looks up the jobs that `--after` and `--from` name. It changes nothing, and goes by the ledger as it is. */
export async function linkChain(
  context: Context,
  job: Submission,
  waits = waitsOf(context, job.spec),
): Promise<Pick<Submission, 'after' | 'from'>> {
  const { spec, cluster } = job;
  if (!spec.after && !spec.from) return {};
  const { ledger } = context;
  const backend = await context.backend(cluster);
  const source = spec.from === undefined ? undefined : winnerOr(ledger, context.find(spec.from));
  if (source) refuseAsSource(source, job, backend.supports.keepsFiles);
  const earlier = waits.map(({ record, isAnyEnd }) => ({ record: winnerOr(ledger, ledger.reread(record)), isAnyEnd }));
  const failed = earlier.find(({ record, isAnyEnd }) => !isAnyEnd && hasFailed(record))?.record;
  if (failed) {
    const hint = `To run whatever became of it, use --after-any ${publicId(failed)}.`;
    throw new SortieError('rejected', `${failureText(failed)}, so this job would never start.`, hint);
  }
  if (source && hasFailed(source)) context.note(`${failureText(source)}. This job gets its folder as it was left.`);
  const awaited = earlier.filter(({ record }) => !isFinal(record.status.state));
  const nativeIds = awaited.map(({ record }) =>
    isRun(record) && mayBeLeftToScheduler(record, job) ? backend.scheduler.dependableIds?.(record) : undefined,
  );
  const after = awaited.map(
    ({ record, isAnyEnd }, index): Predecessor => ({
      id: record.id,
      project: record.project,
      submittedAt: record.submittedAt,
      task: record.task,
      taskCount: isSweep(record) ? taskCount(record.spec) : undefined,
      taskIds:
        isSweep(record) && (isArray(record.spec) || record.spec.sweep?.only)
          ? formatRanges(taskIds(record.spec))
          : undefined,
      isAnyEnd,
      nativeIds: nativeIds.every(Boolean) ? nativeIds[index] : undefined,
    }),
  );
  return { after: after.length ? after : undefined, from: source && { id: source.id, prefix: projectPrefix(source) } };
}

/** The runner looks for an exit record under its own root, and a scheduler cannot wait for a job that it has forgotten. */
function mayBeLeftToScheduler({ cluster, status }: JobRecord, job: Submission): boolean {
  return cluster.root === job.cluster.root && ![status, ...(status.tasks ?? [])].some(({ overSince }) => overSince);
}

function refuseAsSource(source: JobRecord, { cluster }: Submission, keepsFiles: boolean): void {
  const id = publicId(source);
  if (source.kind === 'race')
    throw usageError(`${id} is a race with no winner, so it has no folder.`, `See: sortie status ${id}`);
  if (isSweep(source) && !isArray(source.spec))
    throw usageError(`${id} is a sweep, and each of its tasks has a folder.`, `Name one, as in --from ${id}.0`);
  if (source.cluster.name !== cluster.name)
    throw usageError(
      `${id}'s folder is on ${source.cluster.name}, and this job goes to ${cluster.name}.`,
      `Add --on ${source.cluster.name}.`,
    );
  if (!keepsFiles)
    throw usageError(`${cluster.name} has no workspace, so it keeps no folder of ${id}.`, 'Set workspace for it.');
  if (source.removed || source.cluster.root !== cluster.root)
    throw usageError(
      `${cluster.name} has no folder of ${id} under ${cluster.root}.`,
      source.removed ? 'It never ran, or gc has removed it.' : `It ran under ${source.cluster.root}.`,
    );
}

/** Whether sortie must do the waiting, as the job's scheduler cannot. */
export function mustBeHeld({ after }: Pick<Submission, 'after'>): boolean {
  return Boolean(after?.some(({ nativeIds }) => !nativeIds));
}

export function predecessorsOf(
  ledger: Lookup,
  { after = [] }: Submission,
): (Predecessor & { record: JobRecord | undefined })[] {
  return after.map((earlier) => {
    const record = ledger.related(earlier, earlier);
    return { ...earlier, record: record && winnerOr(ledger, record) };
  });
}

/** Why a job will never run, if one that it waits for has not succeeded, and had to. */
export function brokenDependency(ledger: Lookup, job: Submission): string | undefined {
  const failed = predecessorsOf(ledger, job).find(
    ({ record, isAnyEnd }) => !record || (!isAnyEnd && hasFailed(record)),
  );
  if (!failed) return undefined;
  return failed.record ? `${failureText(failed.record)}.` : `The record of ${failed.id} is gone.`;
}

/** Why a held job waits, or `undefined` if its turn has come. */
export function heldDetail(ledger: Lookup, job: Submission): string | undefined {
  const awaited = predecessorsOf(ledger, job).flatMap(({ record, isAnyEnd }) =>
    record && !isFinal(record.status.state)
      ? `${publicId(record)} has ${isAnyEnd ? 'ended' : 'succeeded'}${record.staleBecause ? ` (${record.cluster.name} does not answer)` : ''}`
      : [],
  );
  return awaited.length
    ? `This machine holds it until ${awaited.join(' and ')}, and must be on to send it.`
    : undefined;
}

/** A sweep cannot succeed once one task has not, and Slurm may forget that task's array before the sweep is over. */
function hasFailed({ status }: JobRecord): boolean {
  return [status, ...(status.tasks ?? [])].some(({ state }) => isFinal(state) && state !== 'succeeded');
}

function failureText(record: JobRecord): string {
  const { state } = record.status;
  return isFinal(state) ? `${publicId(record)} did not succeed (${state})` : `A task of ${record.id} did not succeed`;
}
