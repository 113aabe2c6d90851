import type { Cluster } from '../model/cluster.ts';
import type { JobSpec } from '../model/spec.ts';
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
  /** The sweep that the request's `for_each` names. The engine looks it up. */
  earlierSweep?: EarlierSweep;
}

export interface EarlierSweep {
  id: string;
  spec: Pick<JobSpec, 'params' | 'sweep'>;
  /** The tasks to run for, as `0-3,7`. By default, all that it has. */
  only?: string;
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
