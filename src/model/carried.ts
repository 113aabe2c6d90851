import type { Cluster } from './cluster.ts';
import type { PodCluster } from './kubernetes-cluster.ts';
import type { Submission } from './run.ts';
import type { JobSpec } from './spec.ts';

/** Raise it for any change that an older sortie would misread. One that only adds fields needs none. */
export const CARRIED_FORMAT = 1;
export const CARRIED_FILE = 'job-record.json';

/** These name the submitting machine's files, commands or secrets. They are neither sent, nor taken from a cluster. */
const MACHINE_KEYS = [
  'onPull',
  'autoPull',
  'envFiles',
  'secretSources',
  'passedVariables',
  'secretDigests',
  'typedNames',
  'checks',
  'wholeFolder',
  'edits',
  'key',
  'origin',
] as const;

/** Where a job's files are on Kubernetes, and what a helper pod needs to reach them. None of it gives access. */
const STORAGE_KEYS = [
  'workspace',
  'workspacePath',
  'root',
  'rootAccess',
  'autoWorkspace',
  'lacksStorage',
  'holdSeconds',
  'queues',
  'gpuSelectors',
  'gpuResource',
] as const;

export type CarriedSpec = Omit<JobSpec, (typeof MACHINE_KEYS)[number]>;
export type Storage = Pick<PodCluster, (typeof STORAGE_KEYS)[number]>;

/** What a run carries of its record on its cluster, so that a machine that did not submit it can adopt it. */
export interface Carried extends Omit<Submission, 'cluster' | 'spec' | 'task' | 'isAdopted'> {
  format: typeof CARRIED_FORMAT;
  spec: CarriedSpec;
  /** `name` is the submitting machine's. */
  cluster: Pick<Cluster, 'type' | 'name'> & { storage?: Storage; route?: 'cli' | 'api' };
}

/** One line of JSON. A sweep is there as its axes, not point by point. */
export function carriedText(job: Submission): string {
  const { id, project, submittedAt, snapshot, git, prepareDigests, entrant, shard, after, from, handoffs } = job;
  const carried: Carried = {
    format: CARRIED_FORMAT,
    ...{ id, project, submittedAt, snapshot, git, prepareDigests, entrant, shard, after, from, handoffs },
    cluster: carriedCluster(job.cluster),
    spec: { ...job.spec, ...Object.fromEntries(MACHINE_KEYS.map((key) => [key, undefined])) },
    owner: job.owner,
  };
  return `${JSON.stringify(carried)}\n`;
}

function carriedCluster(cluster: Cluster): Carried['cluster'] {
  const { type, name } = cluster;
  if (!hasPods(cluster)) return { type, name };
  const storage = Object.fromEntries(STORAGE_KEYS.map((key) => [key, cluster[key]])) as Storage;
  return { type, name, storage, route: routeOf(cluster) };
}

/** This machine's way to a cluster, with the storage that the job was given. */
export function clusterOfCarried(here: Cluster, { storage, route }: Carried['cluster']): Cluster {
  if (!hasPods(here) || !storage) return here;
  const stored = Object.fromEntries(STORAGE_KEYS.map((key) => [key, storage[key]])) as Storage;
  if (here.type !== 'runai' || route !== 'api') return { ...here, ...stored };
  // The API is open to any machine that has found the job. Whether `runai` is run is this machine's choice alone.
  return { ...here, ...stored, runai: { ...here.runai, route } };
}

export function routeOf(cluster: Cluster): Carried['cluster']['route'] {
  return cluster.type === 'runai' ? cluster.runai.route : undefined;
}

function hasPods(cluster: Cluster): cluster is Cluster & PodCluster {
  return cluster.type === 'kubernetes' || cluster.type === 'runai';
}

/** The source of a pattern that a job's or an entrant's id matches. */
export const WHOLE_ID = '[a-z][a-z0-9-]{0,62}';
