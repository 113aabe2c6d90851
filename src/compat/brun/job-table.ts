import type { Job } from '../../index.ts';
import { formatDuration } from '../../job/format.ts';
import { padded, widthOf } from '../../job/text-width.ts';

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

export function statusOf({ state, stale }: Job): string {
  return `${STATUS[state]}${stale ? '(stale)' : ''}`;
}

/** The line of titles, and a line for each job. */
export function jobLines(jobs: Job[]): string[] {
  const rows = [TITLES, ...jobs.map(rowOf)];
  const widths = TITLES.map((_, column) => Math.max(...rows.map((row) => widthOf(row[column] ?? ''))));
  return rows.map(
    (row) =>
      `${row
        .map((cell, at) => padded(cell, (widths[at] ?? 0) + 3))
        .join('')
        .trimEnd()}\n`,
  );
}

function rowOf(job: Job): string[] {
  const between = (from: string, to: string | null): string =>
    formatDuration(((to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000);
  return [
    job.name,
    statusOf(job),
    job.state === 'succeeded' ? '1/1' : '0/1',
    job.startedAt ? between(job.startedAt, job.endedAt) : '',
    between(job.submittedAt, null),
  ];
}
