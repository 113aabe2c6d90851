import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { kubectl } from '../support/kube-admin.ts';
import { admin, testbedEnv } from '../support/testbed.ts';
import { pathsIn } from '../support/tree.ts';
import type { Run } from './audit.ts';
import { type Grounds, SLURM_HOSTS } from './grounds.ts';

const textOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : undefined);
const linesOf = (path) => textOf(path)?.split('\n').slice(0, -1) ?? [];
const hostLog = (host, name) => linesOf(join(testbedEnv.TESTBED_STATE, host, 'log', name));

/** Every start of a command, in its own words. */
export function runsOf(grounds: Grounds): Run[] {
  const lines = grounds.witnesses.flatMap((folder) => linesOf(join(folder, 'witness')));
  const rows = (kind) => lines.map((line) => line.trim().split(' ')).filter(([first]) => first === kind);
  const ends = new Map(rows('end').map(([, run, ...rest]) => [run, rest]));
  return rows('start').map(([, run, id, cluster]) => {
    const [number, task] = run.split('.').map(Number);
    const [code, ...sums] = ends.get(run) ?? [];
    const outputs = Object.fromEntries(sums.flatMap((sum, index) => (index % 2 ? [] : [[sums[index + 1], sum]])));
    return { number, task, id, cluster, code: code === undefined ? undefined : Number(code), outputs };
  });
}

/** The name of every job that a scheduler took, from its own records, which outlast the job. */
export async function acceptedJobs({ name }: Grounds) {
  const ended = SLURM_HOSTS.flatMap((host) => hostLog(host, 'jobs').map((line) => / Name=(\S+)/.exec(line)?.[1]));
  const created = hostLog('kube', 'jobs')
    .filter((line) => line.includes(name))
    .map((line) => JSON.parse(line))
    // A create whose client went away is logged as 504, and may have been stored all the same.
    .filter(({ responseStatus }) => [201, 504].includes(responseStatus?.code))
    .map(({ objectRef }) => objectRef.name);
  return [...ended, ...(await queued()), ...created].filter((each) => each?.startsWith(`${name}-`));
}

/** What a scheduler still runs, or may yet run. */
export async function liveJobs({ name }: Grounds) {
  const { items } = JSON.parse(await kubectl(['get', '-n', 'research', 'jobs,pods', '-o', 'json']));
  const isOver = ({ status }) =>
    /Succeeded|Failed/.test(status.phase) ||
    status.conditions?.some((each) => /^(Complete|Failed)$/.test(each.type) && each.status === 'True');
  const objects = items.filter((item) => !isOver(item)).map(({ metadata }) => metadata.name);
  return [...(await queued()), ...objects].filter((each) => each.startsWith(`${name}-`));
}

export function ledgerIds({ home }: Grounds) {
  return readdirSync(join(home, 'jobs')).flatMap((file) => /^\d+\.\w+\.(.+)\.json$/.exec(file)?.[1] ?? []);
}

/** What came home from a run, beside the log that its cluster has. */
export function resultsOf(grounds: Grounds, run: Run, job) {
  const folder = job.taskCount ? join(job.outputDir, `${run.task}`) : job.outputDir;
  const digest = (path) =>
    createHash('sha256')
      .update(readFileSync(join(folder, path)))
      .digest('hex');
  const paths = pathsIn(folder).filter((path) => path !== 'sortie.log');
  const jobs = grounds.rootOf(run.cluster)?.concat('/jobs');
  const sweep = run.id.split('.')[0];
  const isOwn = (each) => (job.taskCount ? each === `${sweep}.${run.task}` : each.startsWith(sweep));
  const logs = (jobs ? readdirSync(jobs).filter(isOwn) : []).map((each) => textOf(join(jobs, each, 'log')));
  return {
    log: textOf(join(folder, 'sortie.log')) ?? '',
    logOnCluster: logs.find(Boolean),
    outputs: Object.fromEntries(paths.map((path) => [path, digest(path)])),
  };
}

async function queued() {
  return (await Promise.all(SLURM_HOSTS.map((host) => admin(host, 'squeue --all -h -o %j')))).join('').split('\n');
}
