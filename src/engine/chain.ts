import { SortieError } from '../errors.ts';
import { handoffsToStage } from '../model/handoff.ts';
import { publicId } from '../model/race.ts';
import { isRun, type JobRecord, type Lookup } from '../model/record.ts';
import type { Predecessor, Submission } from '../model/run.ts';
import { taskViews } from '../model/shards.ts';
import type { JobSpec } from '../model/spec.ts';
import { isFinal } from '../model/status.ts';
import { isArray, taskCount, taskIds } from '../model/sweep.ts';
import { isSweep, sweepIdOf } from '../model/tasks.ts';
import { formatRanges } from '../text/ranges.ts';
import type { Context } from './context.ts';
import { linkHandoffs, mayMove, type Source, sourcesOf } from './handoff/link.ts';
import { hasTaskFolders, sourceOf } from './handoff/origins.ts';
import { winnerOr } from './race/entrants.ts';

type Wait = { record: JobRecord; isAnyEnd: boolean };

/** The jobs that this one waits for: those of `--after`, and those whose files it gets unless `--after` covers them. */
export function waitsOf(context: Context, spec: JobSpec): Wait[] {
  const find = finder(context);
  const waits = (spec.after ?? []).map(({ job, isAnyEnd }) => ({ record: find(job), isAnyEnd }));
  for (const source of sourcesOf(spec, find)) {
    const ids = [source.record.id, sweepIdOf(source.record.id)];
    const covers = ({ record, isAnyEnd }: Wait): boolean =>
      ids.includes(record.id) && !(isAnyEnd && source.by === 'needs');
    if (!waits.some(covers) && mustWaitFor(context.ledger, spec, source))
      waits.push({ record: source.record, isAnyEnd: source.by === 'resumes' });
  }
  return waits;
}

function finder(context: Context): (word: string) => JobRecord {
  return (word) => winnerOr(context.ledger, context.find(word));
}

/** `--from` may go on from a job that is known to have failed, but not from one that died with no exit record. */
function mustWaitFor(ledger: Lookup, spec: JobSpec, { by, record }: Source): boolean {
  const { state } = record.status;
  if (by === 'needs') return true;
  if (by === 'from' || isFinal(state)) return !isFinal(state) || (by === 'from' && state === 'lost');
  if (by === 'forEach' || !hasTaskFolders(record)) return true;
  return taskIds(spec)
    .map(taskViews(ledger, record))
    .some((task) => !isFinal(task.status.state));
}

/**
 * Looks up the jobs that this one waits for or gets files from. It changes nothing, and goes by the ledger as it is.
 * For a job that may go `anywhere`, nothing is left to its cluster: this machine waits, and stages all files.
 */
export async function linkChain(
  context: Context,
  job: Submission,
  waits = waitsOf(context, job.spec),
  { anywhere = false } = {},
): Promise<Pick<Submission, 'after' | 'from' | 'handoffs'>> {
  const { ledger } = context;
  const sources = sourcesOf(job.spec, finder(context));
  if (!waits.length && !sources.length) return {};
  const backend = await context.backend(job.cluster);
  const source = sources.find(({ by }) => by === 'from')?.record;
  const earlier = waits.map(({ record, isAnyEnd }) => ({ record: winnerOr(ledger, ledger.reread(record)), isAnyEnd }));
  const failed = earlier.find(({ record, isAnyEnd }) => !isAnyEnd && hasFailed(record))?.record;
  if (failed) {
    const hint = `To run whatever became of it, use --after-any ${publicId(failed)}.`;
    throw new SortieError('rejected', `${failureText(failed)}, so this job would never start.`, hint);
  }
  const handoffs = linkHandoffs(ledger, job, sources, anywhere);
  if (source && hasFailed(source)) context.note(`${failureText(source)}. This job gets its folder as it was left.`);
  const awaited = earlier.filter(({ record }) => !isFinal(record.status.state));
  const mustStage = anywhere || handoffsToStage({ ...job, handoffs }).length > 0;
  const nativeIds = awaited.map(({ record }) =>
    isRun(record) && !mustStage && mayBeLeftToScheduler(record, job)
      ? backend.scheduler.dependableIds?.(record)
      : undefined,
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
  return {
    after: after.length ? after : undefined,
    from: source && { id: publicId(source) },
    handoffs: handoffs.length ? handoffs : undefined,
  };
}

/** The runner looks for an exit record under its own root, and a scheduler cannot wait for a job that it has forgotten. */
function mayBeLeftToScheduler(earlier: JobRecord, job: Submission): boolean {
  const { cluster, status } = earlier;
  if (mayMove(earlier)) return false;
  return cluster.root === job.cluster.root && ![status, ...(status.tasks ?? [])].some(({ overSince }) => overSince);
}

/** Whether sortie must do the waiting, as the job's scheduler cannot, or must bring it files first. */
export function mustBeHeld(job: Submission): boolean {
  return Boolean(job.after?.some(({ nativeIds }) => !nativeIds)) || handoffsToStage(job).length > 0;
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
export function heldDetail(ledger: Lookup, job: Submission, where = job.cluster.name): string | undefined {
  const awaited = predecessorsOf(ledger, job).flatMap(({ record, isAnyEnd }) =>
    record && !isFinal(record.status.state)
      ? `${publicId(record)} has ${isAnyEnd ? 'ended' : 'succeeded'}${record.staleBecause ? ` (${record.cluster.name} does not answer)` : ''}`
      : [],
  );
  const duties = handoffsToStage(job).length ? `copy the files to ${where} and send it` : 'send it';
  return awaited.length
    ? `This machine holds it until ${awaited.join(' and ')}, and must be on to ${duties}.`
    : undefined;
}

/** Why a held job whose turn has come is not sent yet. */
export function stagingDetail(ledger: Lookup, job: Submission): string {
  const ids = new Set(handoffsToStage(job).map((handoff) => publicId(sourceOf(ledger, handoff) ?? handoff)));
  return `This machine copies the files of ${[...ids].join(' and ')} to ${job.cluster.name}, and must be on until it has sent the job.`;
}

/** A sweep cannot succeed once one task has not, and Slurm may forget that task's array before the sweep is over. */
function hasFailed({ status }: JobRecord): boolean {
  return [status, ...(status.tasks ?? [])].some(({ state }) => isFinal(state) && state !== 'succeeded');
}

function failureText(record: JobRecord): string {
  const { state } = record.status;
  return isFinal(state) ? `${publicId(record)} did not succeed (${state})` : `A task of ${record.id} did not succeed`;
}
