/** The Jobs of a Kubernetes namespace, whoever made them. */

/** A Job in a namespace. Times are ISO 8601. */
export interface ListedJob {
  name: string;
  uid: string;
  /** sortie's id, if sortie made it, from any machine. */
  id: string | null;
  /** In kubectl's words. */
  status: 'Suspended' | 'Running' | 'Complete' | 'Failed' | 'Terminating';
  completions: number;
  succeeded: number;
  /** Kueue's LocalQueue. */
  queue: string | null;
  /** The command and arguments of its first container. */
  command: string[];
  createdAt: string;
  startedAt: string | null;
  endedAt: string | null;
}

export interface PodOfJob {
  name: string;
  /** Set once its container has ended. */
  end: { exitCode: number; reason?: string; startedAt?: string; finishedAt?: string } | null;
}

export interface AllJobs {
  server: string;
  namespace: string;
  /** Without sortie's helpers. */
  list(): Promise<ListedJob[]>;
  /** The Job as it is now, or `undefined` once it is gone. */
  reread(job: ListedJob): Promise<ListedJob | undefined>;
  /** Oldest first. */
  pods(job: ListedJob): Promise<PodOfJob[]>;
  /** The logs so far of its pods that have started, or of the one with this name. */
  log(job: ListedJob, pod?: string): AsyncGenerator<Buffer, void>;
  /** Refuses one of sortie's, whose results may not be downloaded. */
  delete(job: ListedJob): Promise<void>;
}
