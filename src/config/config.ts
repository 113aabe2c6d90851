import type { Cluster } from '../model/cluster.ts';
import type { Layer } from './layers.ts';
import type { Places } from './places.ts';
import type { ProjectGuards } from './trust/project-file.ts';

export interface Config extends Places {
  env: NodeJS.ProcessEnv;
  /** The files that were read, the user's first. */
  files: string[];
  /** What the project's file needs trust for. */
  guards?: ProjectGuards;
  /** `local` is among them only if a file has a table for it. */
  clusterNames: string[];
  jobNames: string[];
  /** Every env file that any table names. None should be uploaded, whichever job runs. */
  envFiles: string[];
  /** The checked tables. Read them through `resolveJob`, `resolveUpload` and `resolveCluster`. */
  defaults: Layer[];
  clusters: Map<string, ConfiguredCluster & { keys: string[] }>;
  jobs: Map<string, JobTable[]>;
}

/** `[jobs.NAME]` in one file. */
export interface JobTable {
  layer: Layer;
  onCluster: Map<string, Layer>;
}

export interface ConfiguredCluster {
  cluster: Cluster;
  /** The job keys of its tables. */
  layers: Layer[];
  /** Whether `--on all` includes it. */
  isEnabled: boolean;
}
