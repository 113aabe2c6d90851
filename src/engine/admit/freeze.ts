import { createHash } from 'node:crypto';
import { join, posix } from 'node:path';
import type { Backend } from '../../backends/backend.ts';
import { type Config, realPathIfAny } from '../../config/index.ts';
import { usageError } from '../../errors.ts';
import type { Cluster } from '../../model/cluster.ts';
import { inputsOf } from '../../model/command-inputs.ts';
import type { Lane } from '../../model/race.ts';
import type { GitSource, Submission } from '../../model/run.ts';
import type { JobSpec, Snapshot } from '../../model/spec.ts';
import {
  changedTrackedFiles,
  readGitState,
  refuseIfIncomplete,
  refuseIfNeededUncommitted,
  type SnapshotRequest,
  snapshotCommit,
  takeSnapshot,
} from '../../snapshot/index.ts';
import { runProgram } from '../../system/processes.ts';
import { readFileBytes } from '../../system/text-file.ts';
import { addingGlobs, globMatcher } from '../../text/globs.ts';
import { expand } from '../../text/shell-words.ts';
import type { Context } from '../context.ts';
import { requireFreeOutputDir } from '../results/output-dir.ts';

const SHOWN_FILES = 5;
const LARGEST_LOCKFILE_BYTES = 256 * 1024 ** 2;

/** An upload ahead of any job has no command. */
type Upload = Pick<JobSpec, 'envFiles' | 'links' | 'limits' | 'outputDir' | 'uploadIgnored' | 'wholeFolder'>;

/** What a job runs, as it was at submission. */
export type Frozen = Pick<Submission, 'git' | 'prepareDigests' | 'snapshot'>;

/** An earlier job's. If that had several places, each may have had a snapshot of its own. */
export type Earlier = Frozen & { lanes?: Lane[] };

/** What a target takes over from an earlier job. */
export function frozenFor(earlier: Earlier, { cluster, spec }: Pick<Submission, 'cluster' | 'spec'>): Frozen {
  const { git, prepareDigests, snapshot } =
    earlier.lanes?.find((lane) => lane.cluster.name === cluster.name) ?? earlier;
  return { git, prepareDigests: spec.prepare && prepareDigests, snapshot };
}

/** Freezes the project for each target, or takes over an earlier job's. Targets with the same settings for their folder share a snapshot. */
export async function freeze(
  context: Context,
  config: Config,
  targets: Pick<Submission, 'cluster' | 'spec'>[],
  earlier?: Earlier,
): Promise<Frozen[]> {
  const taken = new Map<string, Promise<Snapshot>>();
  const frozen: Frozen[] = [];
  for (const { cluster, spec } of targets) {
    const request = snapshotRequest(config, cluster, spec);
    const excluded = request.exclude.filter((path) => realPathIfAny(path).startsWith(config.project));
    const key = JSON.stringify([spec.sync, Object.keys(spec.links), request.limits, request.withIgnored, excluded]);
    const once = (take: () => Promise<Snapshot>) => (taken.has(key) ? taken : taken.set(key, take())).get(key);
    if (earlier) checkOutputDir(context, spec);
    const kept = earlier && frozenFor(earlier, { cluster, spec });
    const isNew = !earlier && spec.sync === 'snapshot';
    const [source, snapshot] = await Promise.all([
      kept ?? readSource(context, spec),
      isNew ? once(() => takeSnapshot(request, context.watcher)) : kept?.snapshot,
    ]);
    const commit = !snapshot && sendsCommitAsSnapshot(await context.backend(cluster), spec) && source.git;
    const ofCommit = commit && (await once(() => snapshotCommit(request, commit, context.signal)));
    frozen.push({ ...source, snapshot: ofCommit || snapshot });
  }
  return frozen;
}

export function snapshotRequest(config: Config, cluster: Cluster, spec: Upload | JobSpec): SnapshotRequest {
  const { envFiles, links, limits, outputDir, uploadIgnored, wholeFolder } = spec;
  const linked = Object.keys(links).map((name) => join(config.project, name));
  // Another job's env file is as secret as this one's. A root on this machine may lie inside the project.
  const exclude = [
    ...envFiles,
    ...config.envFiles,
    ...linked,
    outputDir ?? [],
    wholeFolder?.except ?? [],
    config.home,
    expand(cluster.root, config.env) ?? [],
  ].flat();
  const needed = 'command' in spec ? neededBy(spec) : [];
  const isWhole = wholeFolder !== undefined;
  const withIgnored = isWhole || uploadIgnored;
  return { folder: config.project, home: config.home, exclude, limits, withIgnored, isWhole, needed };
}

/** What the command names, less what the job's links supply and what it is known to write. */
function neededBy(spec: JobSpec): string[] {
  const links = Object.keys(spec.links).map((name) => `${posix.normalize(name)}/`);
  const isOutput = addingGlobs(spec.outputs).length > 0 ? globMatcher(spec.outputs) : () => false;
  return inputsOf(spec).filter((path) => !links.some((link) => `${path}/`.startsWith(link)) && !isOutput(path));
}

/** A sweep's tasks each unpack a copy, so they need packs too. */
export function sendsCommitAsSnapshot({ supports }: Backend, { sync, sweep }: JobSpec): boolean {
  return sync === 'git' && (!supports.checksOutGit || sweep !== undefined);
}

/** What a job needs to know of git and of its lockfiles. It refuses folders that are not as the job requires. */
export async function readSource(context: Context, spec: JobSpec): Promise<Pick<Submission, 'git' | 'prepareDigests'>> {
  const { project } = context.places;
  checkOutputDir(context, spec);
  if (spec.uploadIgnored && spec.sync === 'git')
    context.note('--sync git sends a commit, so upload_ignored does nothing.');
  const git = await readGitState(project);
  const wantsGit = spec.sync === 'git' ? '--sync git' : spec.requireClean ? '--require-clean' : undefined;
  if (wantsGit && !git) {
    throw usageError(`${wantsGit} needs a git commit, and ${project} has none.`, 'Commit the project first.');
  }
  if (git && spec.sync === 'git') await refuseIfIncomplete(project, git.commit);
  const changed = wantsGit ? await changedTrackedFiles(project) : [];
  if (changed.length) {
    const names = `${changed.slice(0, SHOWN_FILES).join(', ')}${changed.length > SHOWN_FILES ? ', ...' : ''}`;
    if (spec.requireClean) throw usageError(`Tracked files have changed: ${names}`, 'Commit or stash them.');
    context.note(`--sync git runs the last commit, without your changes to ${names}`);
  }
  if (git && spec.sync === 'git') await refuseIfNeededUncommitted(project, git.commit, neededBy(spec));
  const digests = spec.prepare?.files.map((file) => digestOf(project, file, spec.sync === 'git' ? git : undefined));
  return { git, prepareDigests: digests && (await Promise.all(digests)) };
}

export function checkOutputDir({ ledger }: Context, { outputDir }: JobSpec): void {
  if (outputDir) requireFreeOutputDir(ledger, outputDir);
}

async function digestOf(project: string, file: string, git: GitSource | undefined): Promise<string> {
  const shown =
    git && (await runProgram('git', ['cat-file', '--filters', `${git.commit}:./${file}`], { cwd: project }));
  if (git && shown?.code !== 0) throw usageError(`prepare names ${file}, which is not committed.`, 'Commit it.');
  return createHash('sha256')
    .update(shown?.stdout ?? readFileBytes(join(project, file), 'file for prepare', LARGEST_LOCKFILE_BYTES))
    .digest('hex');
}
