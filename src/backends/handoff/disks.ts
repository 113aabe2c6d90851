import type { Watcher } from '../../model/progress.ts';
import type { Run, Submission } from '../../model/run.ts';
import type { Place } from '../place.ts';

/** The way to a cluster's roots, for handing one job's files to another. */
export interface Disks {
  /** The root that has a run's folder, or each rank's where they have their own. It throws `FolderMissing` if there is none. */
  rootsOf(run: Run, signal?: AbortSignal): Promise<Place[]>;
  /** The root in which a job that is not sent yet will find what is staged. It is made if need be. */
  rootFor(job: Submission, watcher: Watcher): Promise<Place>;
  /** Ends whatever was started to reach this job's root, and could keep the job itself from it. */
  leave?(job: Submission): Promise<void>;
  /** Removes what was staged for a job that will never run. */
  unstage(job: Submission, signal?: AbortSignal): Promise<void>;
}
