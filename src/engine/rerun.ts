import type { JobRequest } from '../config/index.ts';
import { usageError } from '../job/errors.ts';
import type { Options } from './context.ts';
import type { Job } from './job.ts';

/** What a rerun may change. */
export interface RerunRequest
  extends Pick<JobRequest, 'gpus' | 'cpus' | 'memory' | 'time' | 'queue' | 'account' | 'image'> {
  on?: string;
  /** Of a sweep, only the tasks that did not succeed. */
  failed?: boolean;
}

/** Submits a job's snapshot and settings again, and returns as soon as the cluster has accepted it. */
export async function rerun(_id?: string, _request: RerunRequest = {}, _options: Options = {}): Promise<Job> {
  throw usageError('rerun is being built.');
}
