import type { JobRecord } from '../job/record.ts';
import type { Backend } from './backend.ts';

export interface ListedPod {
  /** The id of its job's record. */
  job: string;
  name: string;
  node: string | null;
  /** In Kubernetes' words, such as `Pending` or `Running`. */
  phase: string | null;
}

/** What a backend adds if its jobs run in pods. */
export interface PodListing {
  /** One query, for any number of jobs. */
  listPods(jobs: JobRecord[], signal?: AbortSignal): Promise<ListedPod[]>;
}

export function listsPods(backend: Backend): backend is Backend & PodListing {
  return 'listPods' in backend;
}
