import type { KubernetesCluster } from './kubernetes-cluster.ts';
import type { RootAccess } from './root-access.ts';
import type { RunaiCluster } from './runai-cluster.ts';

/** How to reach a cluster, and its site's habits. Each job's record keeps a copy, so it outlives the config file. */
export type Cluster = LocalCluster | SshCluster | SlurmCluster | KubernetesCluster | RunaiCluster;

export interface LocalCluster {
  type: 'local';
  name: string;
  /** Where job folders live. `~` and `$NAME` are expanded. */
  root: string;
  rootAccess?: RootAccess;
  pollSeconds: number;
}

/** Machines with no scheduler. */
export interface SshCluster extends Omit<LocalCluster, 'type'>, Pick<SlurmCluster, 'sshConfig' | 'loginSetup'> {
  type: 'ssh';
  /** An ssh alias or `user@host` for each machine. There is at least one. */
  ssh: string[];
}

export interface SlurmCluster {
  type: 'slurm';
  name: string;
  /** Where job folders live. `~` and `$NAME` are expanded on the cluster. */
  root: string;
  rootAccess?: RootAccess;
  /** The least time between two status queries to the scheduler. */
  pollSeconds: number;
  /** An ssh alias or `user@host`. Without one, this machine is the login node. */
  ssh?: string;
  /** An absolute path, as for `ssh -F`. */
  sshConfig?: string;
  /** Host name globs of the login nodes. On one of them, sortie calls Slurm without ssh. */
  loginNodes: string[];
  /** Shell text that puts Slurm's commands on the login node's PATH. */
  loginSetup?: string;
  gpuFlag: 'gres' | 'gpus' | 'gpus-per-node' | 'constraint';
  /** The site's name for each GPU type. Keys are in lower case. */
  gpuTypes: Record<string, string>;
  memoryFlag: 'mem' | 'mem-per-cpu' | 'mem-per-gpu' | 'none';
  /** The folder from which sbatch is called. Expanded like `root`. */
  submitDir?: string;
  /** What starts images. By default, whichever of the first two a node has. */
  container?: 'apptainer' | 'singularity' | 'pyxis';
  containerGpus?: 'nv' | 'rocm';
  /** How long a file written on a compute node may take to show on the login node. */
  diskLagSeconds: number;
}
