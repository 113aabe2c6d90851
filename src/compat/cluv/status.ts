import { Argument } from 'commander';
import { isSetback } from '../../errors.ts';
import { type ClusterReport, clusters, type Job, list } from '../../index.ts';
import { formatDuration } from '../../text/format.ts';
import { table } from '../../text/layout.ts';
import type { FrontEnd } from '../front-end.ts';
import { type JobLine, readJobLines } from './cache.ts';
import { open, subcommand } from './command-line.ts';
import { type EarlierJob, withStates } from './earlier-jobs.ts';
import { runInHome } from './login-shell.ts';
import { namesOf, type Project } from './project.ts';

const RECENT_JOBS = 10;
/** The quota reports of the Alliance's clusters and of Mila's, or else the disks' own figures. */
const STORAGE = 'timeout 5 diskusage_report || timeout 5 disk-quota || timeout 5 df -Ph "$HOME" $SCRATCH';

export const statusCommand: FrontEnd = async (invocation) => {
  const parser = subcommand('status', "show the clusters' free GPUs, and this project's jobs")
    .addArgument(new Argument('[table]').choices(['clusters', 'jobs', 'all']))
    .option('--all-jobs', `not only the last ${RECENT_JOBS}`);
  const { project, flags, operands } = open<{ allJobs?: boolean }>(invocation, parser);
  const { options, settings, screen } = project;
  const [showsClusters, showsJobs] = [operands[0] !== 'jobs', operands[0] !== 'clusters'];
  const own = showsJobs ? (await list({ ...options, all: true })).filter((job) => job.project === settings.folder) : [];
  const known = new Set(own.map(({ cluster, nativeId }) => `${cluster} ${nativeId}`));
  const lines = showsJobs
    ? readJobLines(project).filter(({ cluster, job_id }) => !known.has(`${cluster} ${job_id}`))
    : [];
  const timeOf = (job: Job | JobLine): number => Date.parse('id' in job ? job.submittedAt : job.submitted_at);
  const shown = [...own, ...lines]
    .sort((a, b) => timeOf(b) - timeOf(a))
    .slice(0, flags.allJobs ? undefined : RECENT_JOBS);
  const asked = lines.filter((line) => shown.includes(line));
  const reachable = showsClusters || asked.length ? namesOf(await project.connectedClusters()) : [];
  const [reports, storage, earlier] = await Promise.all([
    showsClusters ? clusters(reachable, options) : undefined,
    showsClusters ? Promise.all(reachable.map((name) => storageOf(project, name))) : [],
    withStates(project, asked, reachable),
  ]);
  const rows = shown.map((job) => ('id' in job ? jobRow(job) : earlierRow(earlier[asked.indexOf(job)] as EarlierJob)));
  const tables = [
    reports && table([['CLUSTER', 'FREE GPUS', 'RUNNING', 'WAITING'], ...reports.map(clusterRow)]),
    ...storage,
    showsJobs && table([['CLUSTER', 'JOB', 'SORTIE ID', 'COMMIT', 'STATE', 'WAITED', 'ELAPSED'], ...rows]),
  ];
  screen.print(tables.filter(Boolean).join('\n'));
  for (const { error } of reports ?? []) if (error) project.complain(error);
  const jobs = showsJobs ? own.filter((job) => shown.includes(job)) : undefined;
  return { exitCode: 0, value: { clusters: reports, jobs, earlierJobs: showsJobs ? earlier : undefined } };
};

/** Empty if the cluster does not answer, which its row says. */
async function storageOf(project: Project, cluster: string): Promise<string> {
  try {
    const { stdout } = await runInHome(project, cluster, STORAGE, { shell: 'bash' });
    return stdout && `Storage on ${cluster}:\n${stdout.replace(/^(?=.)/gm, '  ')}`;
  } catch (error) {
    if (!isSetback(error)) throw error;
    return '';
  }
}

function clusterRow({ cluster, ok, gpus, jobs }: ClusterReport): string[] {
  const free = gpus?.map(({ type, free, total }) => `${type} ${free ?? '?'}/${total}`).join(', ') ?? 'unknown';
  return [cluster, ok ? free || 'none' : 'no answer', String(jobs?.running ?? ''), String(jobs?.waiting ?? '')];
}

function jobRow({ cluster, nativeId, id, gitCommit, state, stale, submittedAt, startedAt, endedAt }: Job): string[] {
  const [start, end] = [startedAt, endedAt].map((time) => (time ? Date.parse(time) : undefined));
  const times = spans(Date.parse(submittedAt), start, end);
  return [cluster, nativeId ?? '', id, gitCommit?.slice(0, 7) ?? '', stale ? `${state} (stale)` : state, ...times];
}

function earlierRow({ cluster, job_id, git_commit, state, submitted_at, startedAt, endedAt }: EarlierJob): string[] {
  const times = state === 'unknown' ? [] : spans(Date.parse(submitted_at), startedAt, endedAt);
  return [cluster, String(job_id), '', git_commit.slice(0, 7), state, ...times];
}

/** How long a job has waited, and how long it has run. */
function spans(submitted: number, started: number | undefined, ended = Date.now()): string[] {
  const span = (from: number, to: number): string => formatDuration(Math.max(0, to - from) / 1000);
  return [span(submitted, started ?? ended), started ? span(started, ended) : ''];
}
