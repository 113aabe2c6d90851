import { lstatSync, mkdirSync, statSync, watch } from 'node:fs';
import { dirname } from 'node:path';

const MOST_TRIES = 20;

/** As `mkdir -p`. Node's own never returns where a folder that exists refuses new ones with ENOENT, as /proc does. */
export function makeFolder(path: string, mode?: number): void {
  for (let tries = 1; !isFolder(path); tries++) {
    if (dirname(path) !== path) makeFolder(dirname(path), mode);
    try {
      mkdirSync(path, mode);
      return;
    } catch (error) {
      // Another process may have made it, or removed its parent as empty.
      if (tries === MOST_TRIES) throw error;
    }
  }
}

/** Makes a folder of sortie's state, which only its owner may enter. */
export function makePrivateFolder(path: string): void {
  makeFolder(path, 0o700);
}

/**
 * This user's folder for ssh's sockets and the code cache, and whether nobody else can enter it.
 * Always in /tmp: a socket's path must fit in about 100 bytes, and cannot lie on a network disk.
 */
export function ownTemporaryFolder(mayMake = true): { path: string; isPrivate: boolean } {
  const uid = process.getuid?.();
  const path = `/tmp/sortie-${uid}`;
  if (mayMake) makePrivateFolder(path);
  const info = lstatSync(path);
  return { path, isPrivate: info.isDirectory() && info.uid === uid && !(info.mode & 0o077) };
}

/** Calls `onChange` when this machine changes a folder's entries, if the system can tell. Gives a function that stops it. */
export function watchFolder(path: string, onChange: () => void): () => void {
  try {
    const watcher = watch(path, { persistent: false }, onChange).on('error', () => {});
    return () => watcher.close();
  } catch {
    return () => {};
  }
}

function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}
