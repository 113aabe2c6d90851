import type { Run } from '../../model/run.ts';
import type { Status } from '../../model/status.ts';
import type { JobFiles } from '../backend.ts';
import type { PodExit } from './exit-record.ts';
import type { Pod } from './objects.ts';
import type { Tracking } from './pod-tracker.ts';

/** Where a job's log and outputs are: on the workspace, or only in its pod. */
export interface Store extends Pick<JobFiles, 'readLog' | 'openOutputs' | 'remove'> {
  readonly keepsFiles: boolean;
  /** Called when a job is first seen to be over, to save what the cluster may soon drop or add what it has dropped. */
  settle(job: Run, status: Status, pods: Pod[]): Promise<Status>;
  /** Yields the log from a byte offset as it grows, and `undefined` several times a second when it does not. */
  followLog(job: Run, offset: number, tracker: Tracking, signal: AbortSignal): AsyncGenerator<Buffer | undefined, void>;
  /** The exit record that `followLog` has come across in this pod's log. */
  loggedExit(job: Run, pod: Pod): PodExit | undefined;
  /** Where tasks' folders outlast their pods: the tasks that have one. */
  tasksWithFolders?(sweep: Run): Promise<Set<number>>;
}
