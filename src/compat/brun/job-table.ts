import type { Job } from '../../index.ts';
import { table } from '../../text/layout.ts';
import type { Entry } from './job-list.ts';
import { awaitsResults } from './own-jobs.ts';

const TITLES = ['NAME', 'STATUS', 'COMPLETIONS', 'DURATION', 'AGE'];

/** In the words of `oc get jobs`, where it has one. */
const STATUS: Record<Job['state'], string> = {
  submitting: 'Submitting',
  queued: 'Suspended',
  starting: 'Running',
  running: 'Running',
  succeeded: 'Complete',
  failed: 'Failed',
  cancelled: 'Cancelled',
  lost: 'Lost',
};

const UNITS = { s: 1, m: 60, h: 3600, d: 86_400 };
type Unit = keyof typeof UNITS;
const SCALES: [below: number, large: Unit, small?: Unit][] = [
  [2 * UNITS.m, 's'],
  [10 * UNITS.m, 'm', 's'],
  [3 * UNITS.h, 'm'],
  [8 * UNITS.h, 'h', 'm'],
  [2 * UNITS.d, 'h'],
  [8 * UNITS.d, 'd', 'h'],
  [Number.POSITIVE_INFINITY, 'd'],
];

/** As under the original, a job is not `Complete` or `Failed` until its results are in the jobs folder. */
export function statusOf({ own, listed }: Entry): string {
  if (!own) return listed.status;
  const { state, stale, lostResults } = own;
  if (lostResults && state === 'succeeded') return STATUS.lost;
  if (awaitsResults(own)) return 'Fetching';
  return `${STATUS[state]}${stale ? '(stale)' : ''}`;
}

/** The line of titles, and a line for each job. */
export function jobLines(jobs: Entry[]): string[] {
  return table([TITLES, ...jobs.map(rowOf)], 3).split(/(?<=\n)/);
}

function rowOf(entry: Entry): string[] {
  const { own, listed } = entry;
  const status = statusOf(entry);
  const { startedAt, endedAt } = own ?? listed;
  const between = (from: string, to: string | null): string =>
    shortDuration(((to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000);
  return [
    entry.name,
    status,
    own ? `${Number(status === 'Complete')}/1` : `${listed.succeeded}/${listed.completions}`,
    startedAt ? between(startedAt, endedAt) : '',
    between(own ? own.submittedAt : listed.createdAt, null),
  ];
}

/** As `oc` writes one: `90s`, `5m30s`, `75m`, `3h5m`, `30h`, `2d4h`. */
export function shortDuration(seconds: number): string {
  const whole = Math.max(0, Math.floor(seconds));
  const [, large, small] = SCALES.find(([below]) => whole < below) as (typeof SCALES)[number];
  const rest = small && Math.floor((whole % UNITS[large]) / UNITS[small]);
  return `${Math.floor(whole / UNITS[large])}${large}${rest ? `${rest}${small}` : ''}`;
}
