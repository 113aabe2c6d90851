/** What a load test can see of a workload after it is sent, in the usual order. */
export const OBSERVED_STAGES = [
  'created',
  'admitted',
  'firstPodCreated',
  'lastPodCreated',
  'podGroupCreated',
  'scheduled',
  'volumeBound',
  'started',
  'evicted',
  'finished',
] as const;

export type ObservedStage = (typeof OBSERVED_STAGES)[number];

/** `client` is this machine's, to the millisecond. `cluster` is a time that the scheduler recorded, to the second. */
export type Clock = 'client' | 'cluster';

/** `index` is the workload's, from 0. Times are milliseconds since 1970. */
export interface Sighting {
  index: number;
  stage: ObservedStage;
  at: number;
  clock: Clock;
  /** With `finished`: the workload did not succeed. */
  hasFailed?: true;
}

/** What the objects on a Kubernetes cluster still tell of a workload later, by the names and in the order of `sampled.json`. */
export const SAMPLED_EVENTS = [
  'workloadCreated',
  'jobCreated',
  'firstPodCreated',
  'lastPodCreated',
  'podGroupCreated',
  'podSchedulingDecision',
  'firstEviction',
  'firstPVCBindRequest',
  'firstPVCBind',
  'backendJobCreated',
] as const;

export type SampledEvent = (typeof SAMPLED_EVENTS)[number];

/** Milliseconds since 1970, on the cluster's clock. What was not measured is absent. */
export type SampledTimes = Partial<Record<SampledEvent, number>>;
