import type { PodSettings } from './pod-settings.ts';
import type { RootAccess } from './root-access.ts';

export interface KubernetesCluster extends PodCluster {
  type: 'kubernetes';
}

/** The settings of any cluster whose jobs run in pods. */
export interface PodCluster {
  name: string;
  pollSeconds: number;
  /** These default as in kubectl. A job's record has them filled in, with the `server` that they led to. */
  kubeconfig?: string[];
  context?: string;
  namespace?: string;
  server?: string;
  /** Whether pods must meet the `restricted` Pod Security level. By default, the namespace tells. */
  restricted?: boolean;
  /** Whether the cluster chooses each pod's uid, as OpenShift does. */
  assignsUid?: boolean;
  /** What the namespace's LimitRanges demand of a container, by resource. */
  bounds?: Record<string, Bounds>;
  /** Whether Kueue takes a job that names no queue. It is found out only for a sweep. */
  hasDefaultQueue?: boolean;
  /** The containers that the cluster may add to a pod, as they exit by themselves. */
  sidecars?: string[];
  /** Kueue's LocalQueue for each GPU type, for `any` type, and for `none`. */
  queues: Record<string, string>;
  gpuSelectors: Record<string, Record<string, string>>;
  gpuResource: string;
  /** The volume claim that keeps jobs' folders, where it is mounted, and sortie's folder under that. */
  workspace?: string;
  workspacePath: string;
  root: string;
  rootAccess?: RootAccess;
  /** Set under `workspace = "auto"`, where each job gets volumes of its own. */
  autoWorkspace?: AutoWorkspace;
  /** Why `auto` could make no volume, so that the job's files last only as long as its pods. */
  lacksStorage?: string;
  /** For the pod that reaches the workspace while no job's pod runs. */
  workspaceImage?: string;
  workspaceAccess: PodSettings;
  /** Without a workspace: how long a pod holds its job's files. */
  holdSeconds: number;
  /** How long a pod may be stuck for want of an image, a Secret or a volume. */
  startGraceSeconds: number;
}

/** In cores, bytes or devices. `ratio` is the most that a limit may be, as a multiple of its request. */
export interface Bounds {
  min?: number;
  max?: number;
  defaultLimit?: number;
  ratio?: number;
}

export interface AutoWorkspace {
  bytes?: number;
  storageClass?: string;
  /** Whether pods on several nodes can mount one volume of that class. */
  isShareable?: boolean;
  /** Set once the namespace has been asked, as in a job's record. */
  isSettled?: boolean;
}
