import { constants, lstatSync, type Stats } from 'node:fs';
import { messageOf, SortieError, systemCode } from '../errors.ts';
import { unlessFailing } from '../system/files.ts';
import { diskPath } from '../text/bytes.ts';
import { showPath } from './paths.ts';

const { S_IFMT, S_IFREG, S_IFLNK, S_IFDIR } = constants;
const UNDEFINED_IF_MISSING = { throwIfNoEntry: false };

/** What `lstat` tells of a version of a file. */
export interface Version {
  size: number;
  mtimeMs: number;
  ctimeMs: number;
  ino: number;
  mode: number;
}

export interface FileState extends Version {
  path: string;
}

export const isRegular = ({ mode }: { mode: number }): boolean => (mode & S_IFMT) === S_IFREG;
export const isSymlink = ({ mode }: { mode: number }): boolean => (mode & S_IFMT) === S_IFLNK;
export const isFolder = ({ mode }: { mode: number }): boolean => (mode & S_IFMT) === S_IFDIR;
/** Sockets, pipes and devices mean nothing on another machine. */
export const canTravel = (file: { mode: number }): boolean => isRegular(file) || isSymlink(file);

/** A folder travels as a name alone, so that what stays home in it makes no new version. */
export function emptyFolder(path: string): FileState {
  return { path, size: 0, mtimeMs: 0, ctimeMs: 0, ino: 0, mode: S_IFDIR | 0o755 };
}

export function isSameVersion(a: Version, b: Version): boolean {
  return (
    a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino && a.mode === b.mode
  );
}

export function locate(root: string, path: string): string | Buffer {
  return diskPath(`${root}/${path}`);
}

/** Looks at a path without following it. Gives `undefined` if nothing is there. */
export function readState(root: string, path: string): FileState | undefined {
  let stats: Stats | undefined;
  try {
    stats = lstatSync(locate(root, path), UNDEFINED_IF_MISSING);
  } catch (error) {
    if (!isGone(error)) throw unreadable(path, error);
  }
  // A copy, because `Stats` and its four dates are ten times the size.
  return (
    stats && {
      path,
      size: stats.size,
      mtimeMs: stats.mtimeMs,
      ctimeMs: stats.ctimeMs,
      ino: stats.ino,
      mode: stats.mode,
    }
  );
}

/** Like `readState`, for a path that need not be readable. */
export function peekState(root: string, path: string): FileState | undefined {
  return unlessFailing(() => readState(root, path));
}

/** Whether a call failed because its path was removed, or replaced by another kind of thing. */
export function isGone(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR', 'EISDIR', 'ELOOP', 'EINVAL'].includes(systemCode(error) ?? '');
}

export function unreadable(path: string, cause: unknown): SortieError {
  const reason = /^E[A-Z]+: ([^,]+),/.exec(messageOf(cause))?.[1] ?? messageOf(cause);
  const message = `Cannot read ${path ? showPath(path) : "the project's folder"}: ${reason}.`;
  const hint = path ? 'Make it readable, or list it in .sortieignore to leave it home.' : undefined;
  return new SortieError('usage', message, hint, { cause });
}

export function totalSize(files: readonly { size: number }[]): number {
  return files.reduce((sum, file) => sum + file.size, 0);
}
