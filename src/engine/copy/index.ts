import { join } from 'node:path';
import type { Folder, OutputFile } from '../../backends/backend.ts';
import { PARTIAL_FOLDER } from '../../backends/outputs/tree.ts';
import { loadConfig, realPathIfAny } from '../../config/index.ts';
import { localPath } from '../../config/places.ts';
import { SortieError, usageError } from '../../job/errors.ts';
import { shortHash } from '../../job/id.ts';
import { makeFolder } from '../../system/folders.ts';
import { withLock } from '../../system/lock.ts';
import { type Context, type Options, withContext } from '../context.ts';
import { reachLoginNode } from '../login-node.ts';
import { download } from '../results/download.ts';
import { listLocalFiles, statThroughLinks } from './local-files.ts';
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
  /** A sentence for each thing that could not be copied. */
  problems: string[];
}

/**
 * Gives the folder `target` the files of the folder `source` that it lacks, or has with another size or time.
 * One of the two is `CLUSTER:PATH`. It removes nothing, and copies what a link leads to.
 */
export function copy(source: string, target: string, options: CopyOptions = {}): Promise<Copied> {
  return withContext({ ...options, changesNothing: options.dryRun }, async (context) => {
    const { cluster, path, other, isUpload } = endsOf(source, target);
    const exclude = [PARTIAL_FOLDER, ...(options.exclude ?? []).map(plainName)];
    const here = localPath(other, context.places.cwd, context.env);
    if (!(statThroughLinks(here)?.isDirectory() ?? !isUpload))
      throw usageError(`${here} is not a folder.`, 'Check the path. To copy one file, name the folder that has it.');
    const loginNode = await reachLoginNode(context, loadConfig(options), cluster);
    const there = await loginNode.openFolder(path, exclude, context.signal);
    if (isUpload) return copyOut(context, here, listLocalFiles(here, exclude), there, options);
    if (!there.exists) throw new SortieError('cluster', `${cluster} has no folder ${path}.`, 'Check the path.');
    return copyHome(context, there, here, options);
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

async function copyOut(
  { watcher }: Context,
  from: string,
  files: OutputFile[],
  there: Folder,
  { dryRun }: CopyOptions,
): Promise<Copied> {
  const versionOf = ({ path, bytes, modifiedSeconds }: OutputFile): string => `${bytes} ${modifiedSeconds} ${path}`;
  const present = new Set(there.files.map(versionOf));
  const wanted = files.filter((file) => !present.has(versionOf(file)));
  if (!dryRun) await there.write(from, wanted, watcher);
  return account(wanted, files.length - wanted.length, []);
}

async function copyHome(context: Context, there: Folder, to: string, { dryRun }: CopyOptions): Promise<Copied> {
  const target = new TargetFolder(to);
  const lacking = (): OutputFile[] => there.files.filter((file) => !target.has(file)).sort((a, b) => a.bytes - b.bytes);
  const fetch = async (): Promise<Copied> => {
    const wanted = lacking();
    const failures = dryRun ? undefined : await download(there, wanted, target, context.watcher);
    if (!dryRun) target.tidy();
    const problems = [...(failures ?? [])].map(([{ path }, { why }]) => `${path} was not copied: ${why}.`);
    const fetched = wanted.filter((file) => !failures?.has(file));
    return account(fetched, there.files.length - wanted.length, [...there.complaints, ...problems]);
  };
  if (dryRun) return fetch();
  makeFolder(to);
  return withLock(join(context.places.home, 'locks', `copy-${shortHash(realPathIfAny(to))}`), fetch, context.signal);
}

function account(files: OutputFile[], unchanged: number, problems: string[]): Copied {
  const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
  return { files: files.map(({ path }) => path).sort(), bytes, unchanged, problems };
}
