import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { listIfAny } from '../../src/system/files.ts';
import { kubectl } from '../support/kube-admin.ts';
import { admin, testbedEnv } from '../support/testbed.ts';
import { pathsIn } from '../support/tree.ts';
import { nameOf, type Run } from './audit.ts';
import { BOXES, type Grounds, SLURM_HOSTS } from './grounds.ts';

/** How job.sh ends the name of each file. */
const RUN_SUFFIX = /-\d+\.\d+\.\d+\.\d+$/;

const digestOf = (path) => createHash('sha256').update(readFileSync(path)).digest('hex');
export const textOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : undefined);
export const linesOf = (path) => textOf(path)?.split('\n').slice(0, -1) ?? [];
const hostLog = (host, name) => linesOf(join(testbedEnv.TESTBED_STATE, host, 'log', name));

/** Every start of a command, in its own words. */
export function runsOf(grounds: Grounds): Run[] {
  const lines = grounds.witnesses.flatMap((folder) => linesOf(join(folder, 'witness')));
  const rows = lines.map((line) => line.trim().split(/ +/));
  const runs: Run[] = [];
  const latest = new Map<string, Run>();
  for (const [kind, name, ...words] of rows) {
    if (kind === 'start') {
      const [number, task, attempt, rank] = name.split('.').map(Number);
      runs.push({ number, task, attempt, rank, id: words[0], cluster: words[1], files: {} });
      latest.set(name, runs.at(-1));
    } else if (kind === 'file') latest.get(name).files[words[2]] = { bytes: Number(words[0]), digest: words[1] };
    else latest.get(name).code = Number(words[0]);
  }
  return runs;
}

/** The name of every job that a scheduler took, from its own records, which outlast the job. */
export async function acceptedJobs({ name, disks }: Grounds) {
  // With no scheduler, the record is the claim that a job's first process takes.
  const claimed = BOXES.map((host) => join(disks[host].clientPath, 'root/claims')).flatMap((claims) =>
    listIfAny(claims).filter((id) => !id.includes('.') && /^\d/.test(textOf(join(claims, id)) ?? '')),
  );
  const ended = SLURM_HOSTS.flatMap((host) => hostLog(host, 'jobs').map((line) => / Name=(\S+)/.exec(line)?.[1]));
  const created = hostLog('kube', 'jobs')
    .filter((line) => line.includes(name))
    .map((line) => JSON.parse(line))
    // A create whose client went away is logged as 504, and may have been stored all the same.
    .filter(({ responseStatus }) => [201, 504].includes(responseStatus?.code))
    .map(({ objectRef }) => objectRef.name);
  return [...ended, ...claimed, ...(await queued()), ...created].filter((each) => each?.startsWith(`${name}-`));
}

/** What a scheduler still runs, or may yet run. */
export async function liveJobs(grounds: Grounds) {
  const { name } = grounds;
  const processes = (await Promise.all(BOXES.map((host) => grounds.processesOn(host)))).flat().map(({ job }) => job);
  const { items } = JSON.parse(await kubectl(['get', '-n', 'research', 'jobs,pods', '-o', 'json']));
  const isOver = ({ status }) =>
    /Succeeded|Failed/.test(status.phase) ||
    status.conditions?.some((each) => /^(Complete|Failed)$/.test(each.type) && each.status === 'True');
  const objects = items.filter((item) => !isOver(item)).map(({ metadata }) => metadata.name);
  return [...(await queued()), ...processes, ...objects].filter((each) => each.startsWith(`${name}-`));
}

export function ledgerIds({ home }: Grounds) {
  return listIfAny(join(home, 'jobs')).flatMap((file) => /^\d+\.\w+\.(.+)\.json$/.exec(file)?.[1] ?? []);
}

/** A sweep's record names each shard before it is sent. The shard gets its own only once its cluster has answered. */
export function shardIds({ home }: Grounds) {
  const records = listIfAny(join(home, 'jobs')).filter((file) => file.endsWith('.json'));
  return records.flatMap((file) => textOf(join(home, 'jobs', file))?.match(/(?<="id": ?")[^"]+-shard\d+(?=")/g) ?? []);
}

/** The volume claims that sortie has made for these jobs, and not deleted. */
export async function claimsLeft(grounds: Grounds) {
  return (await grounds.jobClaims()).filter(({ deletionTimestamp }) => !deletionTimestamp).map(({ name }) => name);
}

/** Each file on the clusters that is a job's log or that a command wrote. A volume that is being deleted has none. */
export async function filesOnClusters(grounds: Grounds) {
  const paths = grounds
    .roots(await claimsLeft(grounds))
    .flatMap((root) => pathsIn(root).map((path) => join(root, path)));
  return paths.filter((path) => RUN_SUFFIX.test(path) || /\/jobs\/[^/]+\/log$/.test(path));
}

/** What came home from a run, beside the log that its cluster has. */
export function resultsOf(run: Run, job, onClusters: string[]) {
  const folder = job.taskCount ? join(job.outputDir, `${run.task}`) : job.outputDir;
  // Attempts and nodes share the folder.
  const isOwn = (path) => path !== 'sortie.log' && (!RUN_SUFFIX.test(path) || path.endsWith(`-${nameOf(run)}`));
  const ownLog = new RegExp(`/jobs/${job.id}${job.taskCount ? `[^/]*\\.${run.task}` : '[^/]*'}/log$`);
  const logs = onClusters.filter((path) => ownLog.test(path)).map(textOf);
  return {
    log: textOf(join(folder, 'sortie.log')) ?? '',
    logOnCluster: logs.join('') || undefined,
    outputs: Object.fromEntries(
      pathsIn(folder)
        .filter(isOwn)
        .map((path) => [path, digestOf(join(folder, path))]),
    ),
  };
}

/** The digests of all copies of each file that a command wrote, by its base name. */
export function copiesOf(jobs, onClusters: string[]) {
  const atHome = jobs.flatMap(({ outputDir }) => pathsIn(outputDir).map((path) => join(outputDir, path)));
  const copies: Record<string, string[]> = {};
  for (const path of [...atHome, ...onClusters].filter((each) => RUN_SUFFIX.test(each)))
    copies[basename(path)] = [...(copies[basename(path)] ?? []), digestOf(path)];
  return copies;
}

async function queued() {
  return (await Promise.all(SLURM_HOSTS.map((host) => admin(host, 'squeue --all -h -o %j')))).join('').split('\n');
}
