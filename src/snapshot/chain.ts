import type { Pack } from '../model/spec.ts';
import type { FileState } from './file-state.ts';

/** A project's latest snapshot, with all that is needed to build the next one on top of it. */
export interface Chain {
  /** The base, then each set of changes. A layer is a list of removals, a tar, or both in that order. */
  layers: Pack[][];
  /** What unpacking gives, sorted by path. */
  files: PackedFile[];
  dead: DeadFile[];
}

export interface PackedFile extends FileState {
  /** The layer whose tar holds this version. */
  layer: number;
  /** Of the content that was packed. It is kept only while the file's timestamps cannot vouch for that content. */
  digest: string | undefined;
}

/** A version that one layer holds, and a later one replaces or removes. */
export interface DeadFile {
  path: string;
  size: number;
  mode: number;
  layer: number;
  diedInLayer: number;
}

export const EMPTY_CHAIN: Chain = { layers: [], files: [], dead: [] };

export function packedFile(file: FileState, layer: number, digest: string | undefined): PackedFile {
  const { path, size, mtimeMs, ctimeMs, ino, mode } = file;
  return { path, size, mtimeMs, ctimeMs, ino, mode, layer, digest };
}
