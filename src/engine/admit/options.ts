import { resolve } from 'node:path';
import { type Config, type JobRequest, type ResolvedJob, requireHonoured, resolveJob } from '../../config/index.ts';
import { usageError } from '../../errors.ts';
import type { AutoPull, WholeFolder } from '../../model/spec.ts';
import type { Options } from '../context.ts';

/** For a program whose users know nothing of snapshots and pulls. Both are for a single job. */
export interface SubmitOptions extends Options {
  /** Send the folder as a plain copy would, with `.git` and what git ignores, even if it is a home folder. */
  wholeFolder?: WholeFolder;
  /** Have a background process fetch the log and all that the job wrote, as it ends. */
  autoPull?: AutoPull;
}

/** Settles a request that is no race. */
export function resolveSingle(config: Config, request: JobRequest, options: SubmitOptions): ResolvedJob {
  const { wholeFolder, autoPull } = options;
  const resolved = resolveJob(config, request, { sendsFolder: !wholeFolder });
  requireHonoured([resolved]);
  const { spec } = resolved;
  if (spec.sweep) refuseForSeveral(options, 'a sweep');
  if (wholeFolder) {
    if (spec.sync !== 'snapshot')
      throw usageError(`wholeFolder would have no effect: sync "${spec.sync}" takes no snapshot.`, 'Leave it out.');
    spec.wholeFolder = { except: wholeFolder.except.map((path) => resolve(config.cwd, path)) };
  }
  if (autoPull) {
    if (!/^[^./\0][^/\0]*$/.test(autoPull.logName ?? ''))
      throw usageError(
        `The log cannot have the name ${JSON.stringify(autoPull.logName)}.`,
        'Give logName a name with no slash and no leading dot.',
      );
    spec.autoPull = { logName: autoPull.logName };
  }
  return resolved;
}

export function refuseForSeveral({ wholeFolder, autoPull }: SubmitOptions, what: string): void {
  const option = (wholeFolder && 'wholeFolder') || (autoPull && 'autoPull');
  if (option) throw usageError(`${option} is for a single job, and this is ${what}.`, 'Leave it out.');
}
