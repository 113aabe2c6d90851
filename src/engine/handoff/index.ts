import { rmSync } from 'node:fs';
import { FolderMissing } from '../../backends/backend.ts';
import { StagingFolder } from '../../backends/handoff/staging.ts';
import { isKind, usageError } from '../../errors.ts';
import { FROM_VARIABLE, type Handoff, handoffsOf, handoffsToStage, WORK } from '../../model/handoff.ts';
import { publicId } from '../../model/race.ts';
import type { JobRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import { isFinal } from '../../model/status.ts';
import { sweepIdOf } from '../../model/tasks.ts';
import type { Context } from '../context.ts';
import { nothingMatches, unmatchedIn, wantedBy } from './choice.ts';
import { losersBefore } from './donors.ts';
import { disksOf, findFiles } from './find.ts';
import { originsOf, sourceOf } from './origins.ts';
import { rebuildingRoot } from './rebuild.ts';
import { Staging } from './stage.ts';

/**
 * Brings the files of a job's `handoffs` to its cluster, verified, before the job is sent, so that it holds no GPU meanwhile.
 * It is safe to repeat, and goes on where it was. The job must be fitted to its cluster.
 * It gives the ids of the runs whose folders the job will still read, as they are on its own disk.
 */
export async function stageHandoffs(context: Context, job: Submission): Promise<string[]> {
  const handoffs = handoffsToStage(job);
  const inPlace = handoffsOf(job).flatMap(({ id, inPlace }) => (inPlace ? sweepIdOf(id) : []));
  if (!handoffs.length) return inPlace;
  const disks = await disksOf(context, job.cluster);
  return context.lock('stage', job.id).hold(async () => {
    const folder = new StagingFolder(await disks.rootFor(job, context.watcher), job.id, context.signal);
    await folder.open(losersBefore(context.ledger, job));
    const linked = [...inPlace];
    for (const handoff of handoffs) linked.push(...(await new Staging(context, job, handoff, folder).run()));
    await disks.leave?.(job);
    return linked;
  }, context.signal);
}

/** Removes what was staged for a job that will never run. */
export async function discardHandoffs(context: Context, job: Submission): Promise<void> {
  if (!handoffsToStage(job).length) return;
  const disks = await disksOf(context, job.cluster);
  await context.lock('stage', job.id).hold(() => {
    rmSync(rebuildingRoot(job), { recursive: true, force: true });
    return disks.unstage(job, context.signal);
  }, context.signal);
}

/** Why a finished job's files can no longer be handed on whole, from its cluster or from this machine. It throws if it cannot tell. */
export async function whyFilesAreGone(context: Context, job: JobRecord): Promise<string | undefined> {
  const { id, project, submittedAt, task } = job;
  const { origins } = originsOf(context.ledger, job, { id, project, submittedAt, task, into: FROM_VARIABLE });
  try {
    await Promise.all(origins.map((origin) => findFiles(context, origin, undefined)));
    return origins.length ? undefined : `${publicId(job)} never ran.`;
  } catch (error) {
    if (error instanceof FolderMissing) return error.message;
    throw error;
  }
}

/** Refuses a new job that could not get the files of a job which is over. A cluster that is out of reach is asked later. */
export async function checkHandoffs(context: Context, job: Submission): Promise<void> {
  const check = async (handoff: Handoff): Promise<void> => {
    const source = sourceOf(context.ledger, handoff);
    if (!source || !isFinal(source.status.state) || source.spec.sync === 'none') return;
    const { origins } = originsOf(context.ledger, job, handoff);
    const found = await Promise.all(origins.map((origin) => findFiles(context, origin, wantedBy(job, handoff))));
    const unmatched = found.flatMap((each) => [...unmatchedIn(job, handoff, each)]);
    const names = new Set(origins.flatMap(({ parts }) => parts.map(({ name }) => name)));
    if (unmatched[0] && unmatched.length === names.size) throw nothingMatches(handoff, unmatched[0][1]);
    if (unmatched[0])
      context.note(
        `No file of ${unmatched.map(([name]) => name).join(', ')} matches --checkpoint, so the tasks that resume those will fail.`,
      );
  };
  const inPlace = job.handoffs?.filter(({ into, inPlace }) => inPlace && into === WORK) ?? [];
  for (const handoff of [...inPlace, ...handoffsToStage(job)])
    await check(handoff).catch((error) => {
      if (error instanceof FolderMissing) throw usageError(error.message, error.hint);
      if (!isKind(error, 'unreachable', 'login')) throw error;
    });
}
