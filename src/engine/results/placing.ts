import { lstatSync, mkdirSync, renameSync } from 'node:fs';
import { join, posix } from 'node:path';
import { systemCode } from '../../errors.ts';
import { shortHash } from '../../model/id.ts';
import { listIfAny, removeIfAny, unlessMissing } from '../../system/files.ts';
import { isProcessAlive } from '../../system/processes.ts';
import { diskPath } from '../../text/bytes.ts';

/** One download that cannot be put in its place. The others still can. */
export class Misfit extends Error {}

export const LEAVES_FOLDER = 'its path leaves the folder';

export function isUnsafePath(path: string): boolean {
  return path.split('/').some((part) => /^\.{0,2}$|\0/.test(part));
}

/** Makes `folder` inside `dir`, and follows no link on the way. `known` are those that have been made or checked. */
export function makeRealFolders(dir: string, folder: string, known = new Set(['.'])): void {
  if (known.has(folder)) return;
  makeRealFolders(dir, posix.dirname(folder), known);
  const path = diskPath(join(dir, folder));
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (!found) mkdirSync(path);
  else if (!found.isDirectory()) throw new Misfit(`${folder} is a link or a file here`);
  known.add(folder);
}

/** A `Misfit` if the error concerns only this file's name. */
export function asMisfit(error: unknown): unknown {
  const code = systemCode(error) ?? '';
  const isOfName = ['EISDIR', 'ENOTEMPTY', 'ENAMETOOLONG', 'EILSEQ', 'EINVAL'].includes(code);
  return isOfName ? new Misfit(`this disk cannot take a file of that name (${code})`) : error;
}

/** Renames `dir/place` to a free name that ends in `.edited` or `.edited.N`, and gives that name. */
export function setAside(dir: string, place: string): string {
  const onDisk = (name: string) => diskPath(join(dir, name));
  let aside = `${place}.edited`;
  for (let number = 2; lstatSync(onDisk(aside), { throwIfNoEntry: false }); number++)
    aside = `${place}.edited.${number}`;
  renameSync(onDisk(place), onDisk(aside));
  return aside;
}

/** Where this process's download of a file grows. No other process writes there. */
export function ownPartial(folder: string, path: string): string {
  return join(folder, `${shortHash(path)}.${process.pid}`);
}

/** As `ownPartial`, and it takes over what a process that has ended had fetched of the file. */
export function resumablePartial(folder: string, path: string): string {
  const own = ownPartial(folder, path);
  const hash = shortHash(path);
  const left = listIfAny(folder).find((name) => {
    const [of, pid] = name.split('.');
    return of === hash && !(pid && isProcessAlive(Number(pid)));
  });
  if (left) unlessMissing(() => renameSync(join(folder, left), own));
  // A link that a killed pull left here must never be opened as a file.
  if (lstatSync(own, { throwIfNoEntry: false })?.isSymbolicLink()) removeIfAny(own);
  return own;
}
