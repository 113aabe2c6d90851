import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Backend } from '../backends/backend.ts';
import type { Config } from '../config/index.ts';
import type { Cluster } from '../job/cluster.ts';
import { usageError } from '../job/errors.ts';
import type { GitSource, Submission } from '../job/record.ts';
import { expand } from '../job/shell-words.ts';
import type { JobSpec } from '../job/spec.ts';
import { changedTrackedFiles, readGitState, refuseIfIncomplete, type SnapshotRequest } from '../snapshot/index.ts';
import { runProgram } from '../system/processes.ts';
import type { Context } from './context.ts';
import { requireFreeOutputDir } from './results/output-dir.ts';

const SHOWN_FILES = 5;

export function snapshotRequest(
  config: Config,
  cluster: Cluster,
  {
    envFiles,
    links,
    limits,
    outputDir,
    uploadIgnored,
  }: Pick<JobSpec, 'envFiles' | 'links' | 'limits' | 'outputDir' | 'uploadIgnored'>,
): SnapshotRequest {
  const linked = Object.keys(links).map((name) => join(config.project, name));
  // Another job's env file is as secret as this one's. A root on this machine may lie inside the project.
  const exclude = [
    ...envFiles,
    ...config.envFiles,
    ...linked,
    outputDir ?? [],
    config.home,
    expand(cluster.root, config.env) ?? [],
  ].flat();
  return { folder: config.project, home: config.home, exclude, limits, withIgnored: uploadIgnored };
}

/** A sweep's tasks each unpack a copy, so they need packs too. */
export function sendsCommitAsSnapshot({ capabilities }: Backend, { sync, sweep }: JobSpec): boolean {
  return sync === 'git' && (!capabilities.checksOutGit || sweep !== undefined);
}

/** What a job needs to know of git and of its lockfiles. It refuses folders that are not as the job requires. */
export async function readSource(context: Context, spec: JobSpec): Promise<Pick<Submission, 'git' | 'prepareDigests'>> {
  const { project } = context.places;
  if (spec.outputDir) requireFreeOutputDir(context.ledger, spec.outputDir);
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
  const uncommitted = spec.sync === 'git' && git ? await namedButUncommitted(project, spec, git) : undefined;
  if (uncommitted) context.note(`${uncommitted} is not committed, so under --sync git the job does not have it.`);
  const digests = spec.prepare?.files.map((file) => digestOf(project, file, spec.sync === 'git' ? git : undefined));
  return { git, prepareDigests: digests && (await Promise.all(digests)) };
}

/** A file of the project that the command names, and that the commit lacks. */
async function namedButUncommitted(
  project: string,
  { command, subfolder }: JobSpec,
  git: GitSource,
): Promise<string | undefined> {
  const words = command.kind === 'argv' ? command.argv : command.kind === 'shell' ? command.line.split(/\s+/) : [];
  for (const path of words
    .filter((word) => /^(\.\/)?\w[\w/-]{0,200}\.(py|sh)$/.test(word))
    .map((word) => join(subfolder, word))) {
    if (!existsSync(join(project, path))) continue;
    if ((await runProgram('git', ['cat-file', '-e', `${git.commit}:./${path}`], { cwd: project }))?.code) return path;
  }
  return undefined;
}

async function digestOf(project: string, file: string, git: GitSource | undefined): Promise<string> {
  const shown =
    git && (await runProgram('git', ['cat-file', '--filters', `${git.commit}:./${file}`], { cwd: project }));
  if (git && shown?.code !== 0) throw usageError(`prepare names ${file}, which is not committed.`, 'Commit it.');
  return createHash('sha256')
    .update(shown?.stdout ?? readFileSync(join(project, file)))
    .digest('hex');
}
