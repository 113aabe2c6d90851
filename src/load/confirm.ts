import type { Context } from '../engine/context.ts';
import { usageError } from '../errors.ts';
import { isEndless } from '../model/load-plan.ts';
import { nodeCount } from '../model/ranks.ts';
import { countOf, formatBytes, formatDuration } from '../text/format.ts';
import type { LoadRun } from './format.ts';
import { describeArrivals } from './report/wording.ts';

export function targetOf({ job: { cluster, spec } }: LoadRun): string {
  const where =
    'server' in cluster
      ? [cluster.server, `namespace ${cluster.namespace}`]
      : 'ssh' in cluster
        ? [cluster.ssh && `ssh ${cluster.ssh}`]
        : [];
  const parts = [...where, spec.queue && `queue ${spec.queue}`].filter(Boolean);
  return parts.length ? `${cluster.name} (${parts.join(', ')})` : cluster.name;
}

/** What a person needs to know before saying yes to this many workloads. */
export function summaryOf(run: LoadRun, count: number, keeps: boolean): string {
  const { workload, arrivals } = run;
  const { gpus, cpus, memoryBytes } = run.job.spec;
  const nodes = count * nodeCount(run.job.spec);
  const what =
    workload.kind === 'sleeper'
      ? `${workload.type} sleepers ${isEndless(workload) ? 'that never end' : `of ${formatDuration(workload.seconds)}`}`
      : workload.kind === 'job'
        ? `${workload.name}, as whole jobs`
        : `${workload.object.kind} objects from ${workload.file}`;
  const total = [
    `${nodes.toLocaleString('en-US')} nodes or pods`,
    countOf(nodes * (gpus?.count ?? 0), 'GPU'),
    cpus && countOf(nodes * cpus, 'CPU'),
    memoryBytes && formatBytes(nodes * memoryBytes),
  ];
  return [
    `${countOf(count, 'workload')} on ${targetOf(run)}`,
    `  Each      ${what}`,
    `  In all    ${workload.kind === 'manifest' ? `${countOf(count, 'time')} what the manifest asks for` : total.filter(Boolean).join(', ')}`,
    `  Arrivals  ${describeArrivals(arrivals)}`,
    `  After     ${keeps ? 'they stay until `sortie load clean`' : 'they are removed'}`,
  ].join('\n');
}

export async function askFirst({ options: { confirm } }: Context, summary: string): Promise<void> {
  if (!confirm)
    throw usageError(
      `This needs confirming, and there is nobody to ask.\n${summary}`,
      'Pass -y, or in the library the option `confirm`.',
    );
  if (!(await confirm(summary))) throw usageError('It was not confirmed, so nothing was done.');
}
