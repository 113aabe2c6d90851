import { usageError } from '../../errors.ts';
import { publicId } from '../../model/race.ts';
import { isRun, type JobRecord, type RunRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { isSweep } from '../../model/tasks.ts';
import type { Context } from '../context.ts';
import { caughtUp } from '../current.ts';
import { whileAttached } from '../keeper/attached.ts';
import { earlierRunsOf, lastRunOr } from '../race/entrants.ts';
import { refresh } from '../reconcile/observe.ts';
import { collectOutputs } from './collect.ts';
import { finishLogCopy, type Pulled, releaseIfDownloaded } from './fetch.ts';
import { logCopyBytes, withLogCopy } from './log-copy.ts';
import { withEarlierRuns } from './moved.ts';
import { runOnPull } from './on-pull.ts';
import { filesDirOf, logNameOf, outputDirOf } from './output-dir.ts';
import { setAside } from './placing.ts';
import { removedError } from './removed.ts';
import { checkLogCopy } from './verify.ts';

export interface PullRequest {
  /** Relative to the job's folder. With none, all outputs. */
  globs?: string[];
  /** All that the job wrote, outputs or not. A copy that has changed here is set aside, and fetched again. */
  all?: boolean;
}

export async function pullJob(context: Context, start: JobRecord, request: PullRequest): Promise<Pulled> {
  const found = lastRunOr(context.ledger, await caughtUp(context, start));
  const hasOtherRuns = earlierRunsOf(context.ledger, found).some(({ removed }) => !removed);
  if (found.removed && isRun(found) && hasOtherRuns) {
    const collected = await withEarlierRuns(context, found, undefined, { ...request, hasOtherRuns });
    return { id: publicId(found), outputDir: filesDirOf(found), ...collected };
  }
  if (found.removed) throw removedError(found);
  if (!isRun(found))
    throw usageError(`${found.id} has not started, so there is nothing to fetch.`, `See: sortie why ${found.id}`);
  return whileAttached(context, found, () => pullStarted(context, found, request));
}

async function pullStarted(context: Context, found: RunRecord, { globs, all: repairs }: PullRequest): Promise<Pulled> {
  await refresh(context, [found]);
  const record = context.ledger.reread(found);
  const backend = await context.backend(record.cluster);
  if (!isSweep(record)) {
    const isSpoiled =
      repairs && logCopyBytes(record) && (await checkLogCopy(backend, record, undefined, context.signal)) === 'changed';
    const name = logNameOf(record);
    if (isSpoiled) context.note(`You had changed ${name}. Your version is now ${setAside(outputDirOf(record), name)}.`);
    await withLogCopy(record, undefined, (sink) => finishLogCopy(context, backend, record, sink));
  }
  // Where no files are kept, a task's pod ends once it has been fetched.
  const takesAll = !backend.supports.keepsFiles || record.spec.autoPull !== undefined;
  const all = repairs || (takesAll && (isFinal(record.status.state) || isSweep(record)));
  const choice = { globs, all, repairs, hasOtherRuns: earlierRunsOf(context.ledger, record).length > 0 };
  const own = await collectOutputs(context, backend, record, choice);
  const collected = await withEarlierRuns(context, record, own, choice);
  if (
    choice.hasOtherRuns &&
    globs?.length &&
    !(collected.files.length || collected.alreadyHome || collected.left.length)
  )
    throw usageError(
      `No file of ${publicId(record)} matches ${globs.join(' ')}.`,
      `To fetch all: sortie pull ${publicId(record)} --all`,
    );
  if (collected.lost) context.note(collected.lost);
  await runOnPull(context, await releaseIfDownloaded(context, backend, record), { isAsked: true });
  return { id: publicId(record), outputDir: filesDirOf(record), ...collected };
}
