import { Argument } from 'commander';
import { type ClusterReport, clusters, type Job, list } from '../../index.ts';
import { formatDuration } from '../../job/format.ts';
import { padded, widthOf } from '../../job/text-width.ts';
import type { FrontEnd } from '../front-end.ts';
import { open, subcommand } from './command-line.ts';
import { namesOf } from './project.ts';

const RECENT_JOBS = 10;

export const statusCommand: FrontEnd = async (invocation) => {
  const parser = subcommand('status', "show the clusters' free GPUs, and this project's jobs")
    .addArgument(new Argument('[table]').choices(['clusters', 'jobs', 'all']))
    .option('--all-jobs', `not only the last ${RECENT_JOBS}`);
  const { project, flags, operands } = open<{ allJobs?: boolean }>(invocation, parser);
  const { options, settings, screen } = project;
  const [reports, everyJob] = await Promise.all([
    operands[0] === 'jobs' ? undefined : project.connectedClusters().then((some) => clusters(namesOf(some), options)),
    operands[0] === 'clusters' ? undefined : list({ ...options, all: true }),
  ]);
  const jobs = everyJob?.filter((job) => job.project === settings.folder).slice(flags.allJobs ? 0 : -RECENT_JOBS);
  const tables = [
    reports && columns([['CLUSTER', 'FREE GPUS', 'RUNNING', 'WAITING'], ...reports.map(clusterRow)]),
    jobs && columns([['CLUSTER', 'JOB', 'SORTIE ID', 'COMMIT', 'STATE', 'WAITED', 'ELAPSED'], ...jobs.map(jobRow)]),
  ];
  screen.print(tables.filter(Boolean).join('\n'));
  for (const { error } of reports ?? []) if (error) project.complain(error);
  return { exitCode: 0, value: { clusters: reports, jobs } };
};

function clusterRow({ cluster, ok, gpus, jobs }: ClusterReport): string[] {
  const free = gpus?.map(({ type, free, total }) => `${type} ${free ?? '?'}/${total}`).join(', ') ?? 'unknown';
  return [cluster, ok ? free || 'none' : 'no answer', String(jobs?.running ?? ''), String(jobs?.waiting ?? '')];
}

function jobRow({ cluster, nativeId, id, gitCommit, state, stale, submittedAt, startedAt, endedAt }: Job): string[] {
  const span = (from: string, to: string | null) =>
    formatDuration(((to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000);
  const times = [span(submittedAt, startedAt ?? endedAt), startedAt ? span(startedAt, endedAt) : ''];
  return [cluster, nativeId ?? '', id, gitCommit?.slice(0, 7) ?? '', stale ? `${state} (stale)` : state, ...times];
}

function columns(rows: string[][]): string {
  const pad = (cell: string, at: number) => padded(cell, Math.max(...rows.map((row) => widthOf(row[at] ?? ''))));
  return rows.map((row) => `${row.map(pad).join('  ').trimEnd()}\n`).join('');
}
