import { join } from 'node:path';
import type { Folder, OutputFile } from '../../backends/backend.ts';
import { PARTIAL_FOLDER } from '../../backends/outputs/tree.ts';
import { loadConfig, realPathIfAny } from '../../config/index.ts';
import { SortieError, usageError } from '../../errors.ts';
import { shortHash } from '../../model/id.ts';
import { makeFolder } from '../../system/folders.ts';
import { withLock } from '../../system/lock.ts';
import { throwIfInterrupted } from '../../system/time.ts';
import { localPath } from '../../text/paths.ts';
import { type Context, type Options, withContext } from '../context.ts';
import { reachLoginNode } from '../login-node.ts';
import { fileDigest } from '../results/digest.ts';
import { download, remoteDigests } from '../results/download.ts';
import { sizeOf } from '../results/losses.ts';
import { listLocalFiles, localFile, statThroughLinks } from './local-files.ts';
import { Pairs } from './pairs.ts';
import { TargetFolder } from './target-folder.ts';

export interface CopyOptions extends Options {
  /** Names of files and folders to leave out, at any depth. */
  exclude?: string[];
  /** Only tell what would be copied. */
  dryRun?: boolean;
}

export interface Copied {
  /** The files that were copied this time, and their size. */
  files: string[];
  bytes: number;
  /** How many the target had already. */
  unchanged: number;
  /** The target's own versions of files that were replaced, and the names that they have now. */
  setAside: { path: string; as: string }[];
  /** A sentence for each thing that could not be copied. */
  problems: string[];
}

/**
 * Gives the folder `target` the files of the folder `source` that it lacks, or has with other content.
 * One of the two is `CLUSTER:PATH`. It copies what a link leads to. It removes nothing, and a file of the target's own
 * that is in the way becomes `NAME.edited`.
 */
export function copy(source: string, target: string, options: CopyOptions = {}): Promise<Copied> {
  return withContext({ ...options, changesNothing: options.dryRun }, async (context) => {
    const { cluster, path, other, isUpload } = endsOf(source, target);
    const exclude = [PARTIAL_FOLDER, ...(options.exclude ?? []).map(plainName)];
    const here = localPath(other, context.places.cwd, context.env);
    if (!(statThroughLinks(here)?.isDirectory() ?? !isUpload))
      throw usageError(`${here} is not a folder.`, 'Check the path. To copy one file, name the folder that has it.');
    const loginNode = await reachLoginNode(context, loadConfig(options), cluster);
    const open = (): Promise<Folder> => loginNode.openFolder(path, exclude, context.signal);
    const there = await open();
    if (!isUpload && !there.exists)
      throw new SortieError('cluster', `${cluster} has no folder ${path}.`, 'Check the path.');
    if (!isUpload && !options.dryRun) makeFolder(here);
    const real = realPathIfAny(here);
    const work = (): Promise<Copied> => {
      const ends = { here: real, there, pairs: new Pairs(context.places.home, [real, cluster, path]) };
      return isUpload
        ? copyUp(context, ends, listLocalFiles(here, exclude), open, options)
        : copyDown(context, ends, options);
    };
    if (isUpload || options.dryRun) return work();
    return withLock(join(context.places.home, 'locks', `copy-${shortHash(real)}`), work, context.signal);
  });
}

/** As in scp, a colon after a slash is part of a name. */
function endsOf(source: string, target: string): { cluster: string; path: string; other: string; isUpload: boolean } {
  const [from, to] = [source, target].map((end) => /^([^/:]+):(.*)$/s.exec(end));
  const [, cluster, path] = from ?? to ?? [];
  if (cluster && path && source && target && !(from && to))
    return { cluster, path, other: to ? source : target, isUpload: !from };
  throw usageError(
    'A copy goes between a folder on this machine and one on a cluster.',
    "Write one of the two as CLUSTER:PATH, like alpha:'$SCRATCH/data'.",
  );
}

function plainName(name: string): string {
  if (!/^\.{0,2}$|[/*]/.test(name)) return name;
  throw usageError(
    `${JSON.stringify(name)} is not the name of a file or folder.`,
    'Exclude a bare name, such as .git. Paths and patterns are not taken.',
  );
}

interface Ends {
  here: string;
  there: Folder;
  pairs: Pairs;
}

async function copyUp(
  context: Context,
  ends: Ends,
  files: OutputFile[],
  reopen: () => Promise<Folder>,
  { dryRun }: CopyOptions,
): Promise<Copied> {
  const { here, there, pairs } = ends;
  const present = new Map(there.files.map((file) => [file.path, file]));
  const same = await findSame(
    context,
    ends,
    files.map((file) => [file, present.get(file.path)]),
  );
  const wanted = files.filter(({ path }) => !same.has(path));
  if (dryRun) return account(wanted, same.size);
  const needsBackup = (file: OutputFile): boolean => {
    const target = present.get(file.path);
    return target ? !pairs.mayReplace('there', target, file) : there.complaints.length > 0;
  };
  const setAside = await there.write(here, wanted, needsBackup, context.watcher);
  const placed = new Map(wanted.length ? (await reopen()).files.map((file) => [file.path, file]) : []);
  for (const file of wanted) {
    const copy = placed.get(file.path);
    if (copy?.bytes === file.bytes && copy.modifiedSeconds === file.modifiedSeconds) pairs.note(file, copy);
  }
  await pairs.save();
  return account(wanted, same.size, setAside);
}

async function copyDown(context: Context, ends: Ends, { dryRun }: CopyOptions): Promise<Copied> {
  const { here, there, pairs } = ends;
  const same = await findSame(
    context,
    ends,
    there.files.map((file) => [localFile(here, file.path), file]),
  );
  const wanted = there.files.filter(({ path }) => !same.has(path)).sort((a, b) => a.bytes - b.bytes);
  if (dryRun) return account(wanted, same.size, undefined, there.complaints);
  const target = new TargetFolder(here, pairs);
  const failures = await download(there, wanted, target, context.watcher);
  target.tidy();
  const problems = [...failures].map(([{ path }, { why }]) => `${path} was not copied: ${why}.`);
  const fetched = wanted.filter((file) => !failures.has(file));
  return account(fetched, same.size, target.setAside, [...there.complaints, ...problems]);
}

/** The paths that have the same content on both sides. Where the journal does not say so, digests decide. */
async function findSame(
  { signal }: Context,
  { here, there, pairs }: Ends,
  candidates: [here: OutputFile | undefined, there: OutputFile | undefined][],
): Promise<Set<string>> {
  const same = new Set<string>();
  const doubtful = new Map<OutputFile, OutputFile>();
  for (const [local, remote] of candidates) {
    if (!local || !remote || local.bytes !== remote.bytes) continue;
    if (pairs.isUnchanged('here', local) && pairs.isUnchanged('there', remote)) same.add(local.path);
    else doubtful.set(remote, local);
  }
  const digests = await remoteDigests(there, [...doubtful.keys()], signal);
  for (const [remote, local] of doubtful) {
    throwIfInterrupted(signal);
    const digest = digests.get(remote.path);
    if (!digest || digest !== fileDigest(join(here, local.path))) continue;
    same.add(local.path);
    pairs.note(local, remote);
  }
  return same;
}

function account(files: OutputFile[], unchanged: number, aside?: Map<string, string>, problems: string[] = []): Copied {
  const setAside = [...(aside ?? [])].map(([path, as]) => ({ path, as }));
  return { files: files.map(({ path }) => path).sort(), bytes: sizeOf(files), unchanged, setAside, problems };
}
