import { posix } from 'node:path';
import type { Located, Place } from '../../backends/place.ts';
import { usageError } from '../../errors.ts';
import { isWithin } from '../../system/local-paths.ts';
import { type Options, withContext } from '../context.ts';
import { transferWhatCan } from '../transfer/index.ts';
import type { Outcome, Rules } from '../transfer/rules.ts';
import { locateEnd, type Named, noSuchSource, parseEnd } from './ends.ts';
import { leftByOlderRelease } from './older-journal.ts';

export interface CopyOptions extends Options {
  /** Names of files and folders to leave out, at any depth. */
  exclude?: string[];
  /** Only tell what would be copied. */
  dryRun?: boolean;
}

export type Copied = Outcome;

/**
 * Gives the folder `target` the files of the folder `source` that it lacks, or has with other content; or copies one
 * file, as `cp` does. Either may be `CLUSTER:PATH`. It copies what a link leads to. It removes nothing, and a file of
 * the target's own that is in the way becomes `NAME.edited`.
 */
export function copy(source: string, target: string, options: CopyOptions = {}): Promise<Copied> {
  return withContext({ ...options, changesNothing: options.dryRun }, async (context) => {
    const [named, namedTarget] = [parseEnd(source), parseEnd(target)];
    const exclude = (options.exclude ?? []).map(plainName);
    // One after the other, as each may ask for a password.
    const from = await locateEnd(context, named);
    if (from.kind !== 'folder' && from.kind !== 'file') throw noSuchSource(named, from);
    const to = await locateEnd(context, namedTarget);
    if (to.kind === 'other' || (to.kind === 'file' && (from.kind === 'folder' || target.endsWith('/'))))
      throw usageError(`${target} is not a folder.`, 'Name a folder as the target.');
    const rules: Rules = {
      exclude,
      dryRun: options.dryRun,
      followsLinks: true,
      keepsEdits: true,
      heedsUmask: namedTarget.cluster !== undefined,
      toleratesWriters: named.cluster !== undefined,
      step: named.cluster
        ? namedTarget.cluster
          ? 'transfer'
          : 'download'
        : namedTarget.cluster
          ? 'upload'
          : 'transfer',
    };
    if (from.kind === 'file') {
      const isFolder = to.kind === 'folder' || target.endsWith('/');
      const name = posix.basename(named.cluster ? from.path : named.path);
      const paths = exclude.includes(name) ? [] : [posix.basename(from.real)];
      const renamesTo = isFolder ? name : posix.basename(to.real);
      return transferWhatCan(context, folderOf(from), isFolder ? to : folderOf(to), {
        ...rules,
        paths,
        renamesTo,
      });
    }
    requireFitFolders([named, namedTarget], from, to, exclude);
    const isUpload = !named.cluster;
    const wasLeft = leftByOlderRelease(
      context.places.home,
      (isUpload ? from : to).real,
      isUpload ? namedTarget : named,
      isUpload,
    );
    return transferWhatCan(context, from, to, { ...rules, wasLeft });
  });
}

function folderOf({ name, shell, real }: Located): Place {
  return { name, shell, path: posix.dirname(real) };
}

function requireFitFolders(ends: Named[], from: Located, to: Located, exclude: string[]): void {
  const bare = ends.find(({ path }) => !path);
  if (bare)
    throw usageError(`${bare.cluster}: names no folder.`, `Write CLUSTER:PATH, like ${bare.cluster}:'$SCRATCH/data'.`);
  const way = posix.relative(from.real, to.real).split('/');
  if (from.name === to.name && isWithin(to.real, from.real) && !way.some((name) => exclude.includes(name)))
    throw usageError(`${to.real} is the source, or inside it.`, 'Name a target outside it.');
}

function plainName(name: string): string {
  if (!/^\.{0,2}$|[/*]/.test(name)) return name;
  throw usageError(
    `${JSON.stringify(name)} is not the name of a file or folder.`,
    'Exclude a bare name, such as .git. Paths and patterns are not taken.',
  );
}
