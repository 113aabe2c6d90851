import type { ClusterReport, GpuCount, JobCounts, QueueLoad } from '../index.ts';
import { formatDuration } from '../text/format.ts';
import { type Colors, oneLine, titledTable } from '../text/layout.ts';

/** A table of the clusters, one of their queues, and then what could not be seen. */
export function clustersText(reports: ClusterReport[], colors: Colors): string {
  const clusters = reports.map((report) => [
    oneLine(report.cluster),
    report.type,
    accessText(report, colors),
    report.ok ? gpusText(report.gpus) : '',
    report.jobs ? jobsText(report.jobs) : '',
  ]);
  const queues = reports.flatMap(({ cluster, queues }) =>
    (queues ?? []).map((queue) => queueRow(cluster, queue, colors)),
  );
  const remarks = reports.flatMap(({ cluster, error, notes }) => [
    ...(error ? [colors.red(oneLine(`${error.message} ${error.hint ?? ''}`.trim()))] : []),
    ...notes.map((note) => colors.dim(oneLine(`${cluster}: ${note}`))),
  ]);
  return [
    titledTable(['CLUSTER', 'TYPE', 'ACCESS', 'FREE GPUS', 'YOUR JOBS'], clusters, colors),
    titledTable(['CLUSTER', 'QUEUE', 'RUNNING', 'WAITING', 'GPUS', 'MAX TIME'], queues, colors),
    remarks.map((remark) => `${remark}\n`).join(''),
  ]
    .filter(Boolean)
    .join('\n');
}

function accessText({ error }: ClusterReport, colors: Colors): string {
  if (!error) return colors.green('ok');
  if (error.kind === 'login') return colors.yellow('needs login');
  return colors.red(error.kind === 'unreachable' ? 'unreachable' : 'error');
}

function gpusText(gpus: GpuCount[] | null): string {
  if (!gpus) return 'unknown';
  return oneLine(gpus.map(({ type, free, total }) => `${type} ${free ?? '?'}/${total}`).join(', ')) || 'none';
}

function jobsText({ running, waiting }: JobCounts): string {
  return [running && `${running} running`, waiting && `${waiting} waiting`].filter(Boolean).join(', ') || 'none';
}

function queueRow(cluster: string, queue: QueueLoad, colors: Colors): string[] {
  const { name, open, running, waiting, usedGpus, freeGpus, totalGpus, maxSeconds } = queue;
  const use = usedGpus === null ? '' : `${usedGpus} in use`;
  return [
    oneLine(cluster),
    open ? oneLine(name) : colors.yellow(`${oneLine(name)} (closed)`),
    String(running),
    String(waiting),
    totalGpus === null ? use : totalGpus ? `${freeGpus}/${totalGpus} free` : 'none',
    maxSeconds ? formatDuration(maxSeconds) : '',
  ];
}
