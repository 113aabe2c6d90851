import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import type { Config, ResolvedJob } from '../../config/index.ts';
import type { JobRecord } from '../../model/record.ts';
import type { Context } from '../context.ts';
import { Contents, currentSource } from '../pipeline/content.ts';
import { refuseEditedTwice } from './edited-twice.ts';

/** Tells a job that starts with earlier files which of its code is newer than they are. `earlier` is the job that it is made from. */
export async function noteEdits(
  context: Context,
  config: Config,
  targets: ResolvedJob[],
  earlier: JobRecord,
): Promise<void> {
  const [job] = targets;
  if (job?.spec.resumes === undefined || job.spec.sync === 'none' || earlier.spec.sync === 'none') return;
  const paths = await editedSince(context, config, job, earlier);
  await refuseEditedTwice(context, job, paths);
  if (!paths.length) return;
  const edit = { seconds: Math.ceil(Date.parse(context.clock.time()) / 1000), paths };
  for (const { spec } of targets) spec.edits = [...(spec.edits ?? []), edit];
}

/** The files of an earlier job's code that have other content now. Where its code cannot be compared, their times tell. */
async function editedSince(context: Context, config: Config, job: ResolvedJob, earlier: JobRecord): Promise<string[]> {
  const contents = new Contents(context);
  const source = await currentSource(context.reportingTo({ onNote: undefined }), config, job);
  const current = (await contents.digestsOf({ ...source, spec: job.spec })) ?? new Map<string, string>();
  const old = earlier.spec.sync === job.spec.sync ? await contents.digestsOf(earlier) : undefined;
  const isLater = (path: string): boolean =>
    (lstatSync(join(config.project, path), { throwIfNoEntry: false })?.mtimeMs ?? 0) > Date.parse(earlier.submittedAt);
  return [...current.keys()].filter((path) =>
    old ? old.has(path) && old.get(path) !== current.get(path) : isLater(path),
  );
}
