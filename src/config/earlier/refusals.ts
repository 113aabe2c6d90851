import { usageError } from '../../errors.ts';
import type { JobSpec } from '../../model/spec.ts';
import type { JobKeyName } from '../job-keys.ts';
import type { Layer } from '../layers.ts';
import type { JobRequest } from '../request.ts';

/** These act when the folder is frozen. */
const FREEZING: JobKeyName[] = ['prepare', 'upload_ignored', 'require_clean', 'max_upload', 'max_upload_files'];

/** Refuses the changes that a job which is made from an earlier one cannot honour. Every other key is resolved as in `run`. */
export function refuseChanges(old: JobSpec, request: JobRequest, changed: Layer, currentCode: boolean): void {
  if (request.job !== undefined)
    throw usageError("The earlier job's settings take the place of a job table.", `Use: sortie run ${request.job}`);
  if (request.fresh)
    throw usageError('--fresh would have no effect: this makes one job, and reuses no step.', 'Leave it out.');
  if (currentCode) {
    if (old.sync !== 'none' || (changed.sync && changed.sync.value !== 'none')) return;
    throw usageError(
      '--current-code would have no effect: the job uploads nothing.',
      'Leave it out, or add --sync snapshot.',
    );
  }
  const [setting] = [
    changed.sync?.value === old.sync ? undefined : changed.sync,
    old.sync === 'none' ? changed.links : changed.workdir,
    ...FREEZING.map((key) => changed[key]),
  ].filter((found) => found !== undefined);
  if (setting)
    throw setting.input.refuse(
      "This decides how the folder is sent, and the job has the earlier job's.",
      'Leave it out, or add --current-code to send the folder as it is now.',
    );
}

/** On its own cluster a job keeps its settings, so it must not silently lose a secret. */
export function requireSameSecrets(old: JobSpec, { secretNames, env, paths }: JobSpec): void {
  const names = new Set([...secretNames, ...Object.keys(env), ...Object.keys(paths)]);
  const lost = old.secretNames.find((name) => !names.has(name));
  if (lost)
    throw usageError(`${old.secretSources?.[lost]?.envFile ?? 'Its env file'} no longer sets ${lost}.`, 'Put it back.');
}
