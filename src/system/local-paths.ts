import { lstatSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { unlessFailing } from './files.ts';

/** True for a dangling link too, so that reading it fails aloud. */
export function isPresent(path: string): boolean {
  return unlessFailing(() => lstatSync(path, { throwIfNoEntry: false })) !== undefined;
}

export const isFile = (path: string): boolean => unlessFailing(() => statSync(path).isFile()) ?? false;
export const isFolder = (path: string): boolean => unlessFailing(() => statSync(path).isDirectory()) ?? false;

export function realPathIfAny(path: string): string {
  return unlessFailing(() => realpathSync.native(path)) ?? path;
}

/** Where an absolute path leads through links, even if its last parts do not exist yet. */
export function destinationOf(path: string): string {
  if (isPresent(path) || dirname(path) === path) return realPathIfAny(path);
  return join(destinationOf(dirname(path)), basename(path));
}

/** True for the folder itself too. */
export function isWithin(path: string, folder: string): boolean {
  return join(path, '/').startsWith(join(folder, '/'));
}

/** Where a path leads, if that is not among the project's own files. A link may lead out too. */
export function outsideOf(project: string, path: string): string | undefined {
  const real = destinationOf(path);
  return isWithin(real, project) && !/(^|\/)\.git(\/|$)/i.test(relative(project, real)) ? undefined : real;
}
