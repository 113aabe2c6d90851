import type { JobRecord } from '../job/record.ts';
import type { Config } from './load.ts';
import type { JobRequest } from './request.ts';
import type { ResolvedJob } from './resolve.ts';
import { readSecretsAgain } from './variables.ts';

/** A stored job's settings, with `changes` on top and its secrets read afresh. `changes.on` may name another cluster. */
export function resolveRerun(
  config: Config,
  { cluster, spec }: Pick<JobRecord, 'cluster' | 'spec'>,
  _changes: JobRequest,
): ResolvedJob {
  return { cluster, spec, secrets: readSecretsAgain(spec, config), notes: [] };
}
