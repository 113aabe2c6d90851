import { FolderMissing } from '../../backends/backend.ts';
import type { ResolvedJob } from '../../config/index.ts';
import { isKind, usageError } from '../../errors.ts';
import { type Handoff, WORK } from '../../model/handoff.ts';
import type { JobRecord } from '../../model/record.ts';
import { isFinal } from '../../model/status.ts';
import { addingGlobs } from '../../text/globs.ts';
import { quote } from '../../text/shell-words.ts';
import type { Context } from '../context.ts';
import { wantedBy, writtenIn } from '../handoff/choice.ts';
import { findFiles } from '../handoff/find.ts';
import { hasTaskFolders, originsOf } from '../handoff/origins.ts';
import { listed } from '../pipeline/reuse.ts';

/**
 * For `--current-code`: refuses if a file of the project was changed both here and by the job that is resumed, whose
 * version would hide the edit. Globs in `checkpoint` settle it either way.
 */
export async function refuseEditedTwice(context: Context, job: ResolvedJob, edits: string[]): Promise<void> {
  const { resumes, checkpoint = [] } = job.spec;
  if (resumes === undefined || !edits.length || addingGlobs(checkpoint).length) return;
  const earlier = context.find(resumes);
  if (!isFinal(earlier.status.state)) return;
  const inherited = await inheritedPaths(context, job, earlier);
  const edited = edits.filter((path) => inherited.has(path));
  if (!edited[0]) return;
  throw usageError(
    `Both you and ${resumes} have changed ${listed(edited)}, and the job can get only one version.`,
    `For yours, add --checkpoint ${quote(`!${edited[0]}`)}. For those of ${resumes}, add --checkpoint '**'.`,
  );
}

/** Files that are gone or out of reach are told of when the job is admitted. */
async function inheritedPaths(context: Context, job: ResolvedJob, earlier: JobRecord): Promise<Set<string>> {
  const { id, project, submittedAt, task } = earlier;
  const handoff: Handoff = {
    ...{ id, project, submittedAt, task },
    ...{ into: WORK, globs: job.spec.checkpoint, isPerTask: hasTaskFolders(earlier) },
  };
  const wanted = wantedBy(job, handoff);
  const quiet = context.reportingTo({ onNote: undefined });
  try {
    const { origins } = originsOf(context.ledger, job, handoff);
    const found = await Promise.all(origins.map((origin) => findFiles(quiet, origin, wanted)));
    return new Set(found.flatMap(writtenIn).flatMap(([, path]) => (wanted?.(path) ? path : [])));
  } catch (error) {
    if (error instanceof FolderMissing || isKind(error, 'unreachable', 'login')) return new Set();
    throw error;
  }
}
