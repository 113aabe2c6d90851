import { accessSync, constants } from 'node:fs';
import type { LeftBehind } from '../model/left-behind.ts';
import type { Watcher } from '../model/progress.ts';
import { chooseFiles } from './choose.ts';
import { isGone, isRegular, locate, totalSize, unreadable } from './file-state.ts';
import { largestShares } from './limits.ts';
import type { SnapshotRequest } from './request.ts';

export interface SnapshotPreview {
  files: number;
  bytes: number;
  /** Sorted, and relative to the project. */
  paths: string[];
  emptyFolders: string[];
  /** What stays home, but for caches, environments and what is never sent. */
  leftBehind: LeftBehind[];
  /** The few files and folders that weigh most, largest first. A folder's path ends in a slash. */
  largest: { path: string; bytes: number }[];
}

/** Tells what `takeSnapshot` would pack, with the same warnings and refusals. It writes nothing. */
export async function previewSnapshot(request: SnapshotRequest, watcher: Watcher = {}): Promise<SnapshotPreview> {
  const { files, emptyFolders, left } = await chooseFiles(request, watcher);
  for (const file of files) if (isRegular(file)) checkReadable(request.folder, file.path);
  return {
    files: files.length,
    bytes: totalSize(files),
    paths: files.map((file) => file.path),
    emptyFolders: emptyFolders.map((folder) => folder.path),
    leftBehind: left,
    largest: largestShares(files).map((share) => ({ path: share.path, bytes: totalSize(share.files) })),
  };
}

function checkReadable(root: string, path: string): void {
  try {
    accessSync(locate(root, path), constants.R_OK);
  } catch (error) {
    if (!isGone(error)) throw unreadable(path, error);
  }
}
