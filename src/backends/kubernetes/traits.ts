import type { PodCluster } from '../../model/kubernetes-cluster.ts';
import type { JobSpec } from '../../model/spec.ts';

/** A cluster as this backend works with it. Its traits are never stored. */
export type KubeCluster = PodCluster & Traits;

/** How a platform on top of Kubernetes differs from it. Plain Kubernetes has none of these. */
export interface Traits {
  /** A scheduler takes Kueue's place. It has queues and pod groups of its own, and its evictions leave no trace. */
  hasOwnScheduler?: boolean;
  /** It sets `NVIDIA_VISIBLE_DEVICES` itself, also for a share of one GPU. */
  assignsGpus?: boolean;
  /** A rank's pods all have one name, so a second one could not get a claim of its own. */
  reusesPodNames?: boolean;
  /** Set where a command makes the pods, and a job's files reach them in something else than a mounted Secret. */
  command?: {
    /** What holds the files, in the words of a dry run. */
    carrier: string;
    smallSnapshotBytes(spec: JobSpec): number;
    /** After these causes the pod exits 0, so that it is not retried, and only its record has the code. */
    hiddenCauses(spec: JobSpec): string;
  };
}
