import type { PodCluster } from './kubernetes-cluster.ts';

/** Run:ai runs on Kubernetes, and so has all of its settings but Kueue's. */
export interface RunaiCluster extends PodCluster {
  type: 'runai';
  runai: RunaiSettings;
}

export interface RunaiSettings {
  project: string;
  scheduler: 'runai' | 'kai';
  /** By default `cli` where `command` is installed. A job's record has this, `usesApi` and `dialect` filled in. */
  route?: 'cli' | 'api';
  command: string;
  /** Whether pods are reached through the Kubernetes API. By default, if the kubeconfig leads to the project. */
  usesApi?: boolean;
  dialect?: RunaiDialect;
  /** The node pools for each GPU type. By default, the pool has the type's name. */
  gpuPools: Record<string, string[]>;
  /** The pools in which the site lets interactive jobs run only as preemptible ones. */
  preemptiblePools: string[];
  nodePoolLabel?: string;
}

export type WorkloadKind = 'interactive' | 'training' | 'distributed';

/** Which `runai` is installed. `flags` are those that its submit commands have, of the ones that vary. */
export type RunaiDialect =
  { generation: 1; flags?: Record<WorkloadKind, string[]> } | { generation: 2; flags: Record<WorkloadKind, string[]> };
