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
