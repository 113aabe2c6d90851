import type { WorkloadTimes } from '../../index.ts';
import type { SampledEvent } from '../../model/stages.ts';
import { csvLine } from '../../text/csv.ts';
import { wallTime } from './log.ts';

type Moment = SampledEvent | 'submitted';

/** By their headings in `times.csv`, each from one moment to another. */
const INTERVALS = {
  'Workload Creation': ['submitted', 'workloadCreated'],
  'Job Creation': ['workloadCreated', 'jobCreated'],
  'First Pod Creation': ['jobCreated', 'firstPodCreated'],
  'Last Pod Creation': ['jobCreated', 'lastPodCreated'],
  'Pod Group Creation': ['firstPodCreated', 'podGroupCreated'],
  'Pod Scheduling Decision': ['podGroupCreated', 'podSchedulingDecision'],
  'First Eviction': ['podGroupCreated', 'firstEviction'],
  'First PVC Bind Request': ['podGroupCreated', 'firstPVCBindRequest'],
  'First PVC Bind': ['firstPVCBindRequest', 'firstPVCBind'],
  'Backend Job Creation': ['podGroupCreated', 'backendJobCreated'],
  'Total Pod Scheduling Decision': ['submitted', 'podSchedulingDecision'],
  'Total Backend Job Creation': ['submitted', 'backendJobCreated'],
} satisfies Record<string, [Moment, Moment]>;

export type Interval = keyof typeof INTERVALS;
export const INTERVAL_NAMES = Object.keys(INTERVALS) as Interval[];

const MOMENTS: Record<string, Moment> = {
  'Workload Created': 'workloadCreated',
  'Job Created': 'jobCreated',
  'First Pod Created': 'firstPodCreated',
  'Last Pod Created': 'lastPodCreated',
  'Pod Group Created': 'podGroupCreated',
  'Pod Scheduling Decision': 'podSchedulingDecision',
  'Workload Submitted': 'submitted',
  'Backend Job Created': 'backendJobCreated',
};

export function titleOf(interval: Interval): string {
  return `${interval}: ${INTERVALS[interval].join(' → ')}`;
}

/** Whole seconds, as the cluster has no finer times. Two clocks that differ a little can give -1, which counts as 0. */
export function secondsOf(workload: WorkloadTimes, interval: Interval): number | undefined {
  const [from, to] = INTERVALS[interval].map((moment) => timeOf(workload, moment));
  if (from === undefined || to === undefined) return undefined;
  const seconds = Math.floor(to / 1000) - Math.floor(from / 1000);
  return seconds === -1 ? 0 : seconds;
}

/** Why a workload's intervals cannot be trusted, if so. */
export function flawOf(workload: WorkloadTimes): string | undefined {
  const { podGroupCreated = Number.POSITIVE_INFINITY, firstPodCreated = 0 } = workload.times ?? {};
  if (podGroupCreated < firstPodCreated) return 'its pod is newer than its pod group, as after a replacement';
  const total = secondsOf(workload, 'Total Pod Scheduling Decision') ?? 0;
  return total < 0 ? 'it was scheduled before it was submitted, so the clocks differ' : undefined;
}

export function timesCsv(workloads: WorkloadTimes[]): string {
  const header = ['Job Name', 'Namespace', 'projectName', ...Object.keys(MOMENTS), ...INTERVAL_NAMES];
  const rows = workloads.map((workload) => [
    ...[workload.name, workload.namespace, workload.project],
    ...Object.values(MOMENTS)
      .map((moment) => timeOf(workload, moment))
      .map((at) => (at === undefined ? '' : wallTime(at))),
    ...INTERVAL_NAMES.map((interval) => secondsOf(workload, interval)?.toFixed(1)),
  ]);
  return [header, ...rows].map(csvLine).join('');
}

function timeOf({ submittedAt, times }: WorkloadTimes, moment: Moment): number | undefined {
  return moment === 'submitted' ? submittedAt : times?.[moment];
}
