import type { PortPair } from './ports.ts';

/** What a job asks of its pod. A cluster that has no pods ignores it. */
export interface PodSettings {
  nodeSelector?: Record<string, string>;
  /** As in a pod's spec. */
  tolerations?: Record<string, unknown>[];
  /** By the path that each is mounted at. */
  volumes?: Record<string, Volume>;
  /** The size of `/dev/shm` in bytes. `true` bounds it only by the job's memory; `false` leaves the container's own. */
  shm?: number | boolean;
  hostIpc?: boolean;
  uid?: number;
  gid?: number;
  fsGroup?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** Extended resources, by name. */
  resources?: Record<string, string>;
  /** Variables from Secrets: for each key, the Secret that has it. */
  secretEnv?: Record<string, string>;
  /** `false` asks for the memory, and lets the job use more. */
  limitsMemory?: boolean;
  pullPolicy?: 'Always' | 'IfNotPresent' | 'Never';
  pullSecrets?: string[];
  serviceAccount?: string;
  privilegeEscalation?: boolean;
  /** For Run:ai: a share of one GPU, node pools in order of preference, and ports to open on the nodes. */
  gpuMemoryBytes?: number;
  nodePools?: string[];
  preemptible?: boolean;
  expose?: PortPair[];
  /** For Run:ai: ports that get a Service, which is reached only from inside the cluster. */
  servicePorts?: PortPair[];
  /** Whether the image's entrypoint runs first, with the runner as its arguments. */
  entrypoint?: boolean;
  /** Whether the Job stays after its results are downloaded. */
  keep?: boolean;
  /** Merged into the Job, in order. */
  patches?: Record<string, unknown>[];
}

/** One of `claim`, `secret`, `configMap`, or `bytes` for a new volume that goes with the pod. */
export interface Volume {
  claim?: string;
  secret?: string;
  configMap?: string;
  bytes?: number;
  storageClass?: string;
  readOnly?: boolean;
  subPath?: string;
}
