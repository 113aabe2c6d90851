import { lstatSync, mkdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { diskPath } from '../../job/bytes.ts';
import { systemCode } from '../../job/errors.ts';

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
