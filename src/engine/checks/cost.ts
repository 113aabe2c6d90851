import { mostAttempts } from '../../model/attempts.ts';
import type { Submission } from '../../model/run.ts';
import type { JobSpec } from '../../model/spec.ts';
import { taskCount, taskIds } from '../../model/sweep.ts';
import { countOf, formatDuration } from '../../text/format.ts';
import { nameTasks } from '../../text/task-names.ts';

const SHOWN_CHANGES = 20;

/** The most that a job can use. With GPUs and no time limit there is no most, and it is `Infinity`. */
function gpuHours(spec: JobSpec): number {
  const gpus = gpusPerNode(spec) * (spec.nodes ?? 1);
  const hours = (spec.timeSeconds ?? Number.POSITIVE_INFINITY) / 3600;
  return gpus && gpus * hours * (taskCount(spec) || 1) * (mostAttempts(spec) ?? 1);
}

/** Why this job needs confirming, if it does. */
export function whyConfirm(spec: JobSpec): string | undefined {
  const { confirm, confirmAboveGpuHours: most } = spec.checks ?? {};
  if (most !== undefined && gpuHours(spec) > most) return `it may use more than ${most} GPU-hours (confirm_above)`;
  return confirm ? 'it has confirm = true' : undefined;
}

/** What a person needs to know before saying yes. Places of a race that get the same job share a part. */
export function summaryOf(jobs: Submission[]): string {
  const places = new Map<string, Set<string>>();
  for (const { cluster, spec } of jobs) {
    const text = rowsOf(spec)
      .map(([label, value]) => `\n  ${label.padEnd(11)}${value}`)
      .join('');
    places.set(text, (places.get(text) ?? new Set<string>()).add(cluster.name));
  }
  return [...places].map(([text, names]) => `${jobs[0]?.spec.name} on ${[...names].join(' or ')}${text}`).join('\n');
}

function rowsOf(spec: JobSpec): [string, string][] {
  const { nodes = 1, gpus, timeSeconds, sweep } = spec;
  const [hours, attempts] = [gpuHours(spec), mostAttempts(spec) ?? 1];
  const each = countOf(gpusPerNode(spec), gpus?.type ? `${gpus.type} GPU` : 'GPU');
  const axes = sweep?.array
    ? `the ids ${sweep.array.only ?? sweep.array.ids}`
    : sweep?.only
      ? nameTasks(taskIds(spec))
      : sweep?.axes.map(({ keys, rows }) => `${rows.length} of ${keys.join(', ')}`).join(' x ');
  const rows: [string, string | false | undefined][] = [
    ['Size', `${countOf(nodes, 'node')}${gpusPerNode(spec) ? ` x ${each}` : ', no GPUs'}`],
    ['Time', timeSeconds ? formatDuration(timeSeconds) : 'no limit is set'],
    [
      'Tasks',
      sweep &&
        `${taskCount(spec).toLocaleString('en-US')} (${axes})${sweep.maxParallel ? `, ${sweep.maxParallel} at a time` : ''}`,
    ],
    ['Attempts', attempts > 1 && `up to ${attempts}`],
    [
      'GPU-hours',
      hours > 0 &&
        (Number.isFinite(hours) ? `up to ${hours.toLocaleString('en-US', { maximumFractionDigits: 2 })}` : 'unbounded'),
    ],
    ...changesOf(spec).map((change, index): [string, string] => [index ? '' : 'Changed', change]),
  ];
  return rows.filter((row): row is [string, string] => Boolean(row[1]));
}

function changesOf({ params }: JobSpec): string[] {
  const all = (params?.changed ?? []).map(({ key, from, to }) => `${key} = ${to}${from ? ` (was ${from})` : ''}`);
  return all.length > SHOWN_CHANGES ? [...all.slice(0, SHOWN_CHANGES), `and ${all.length - SHOWN_CHANGES} more`] : all;
}

/** A share of a GPU that is given as memory may be all of it. */
function gpusPerNode({ gpus, pod }: JobSpec): number {
  return gpus?.count ?? (pod?.gpuMemoryBytes ? 1 : 0);
}
