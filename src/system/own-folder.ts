import { lstatSync, mkdirSync } from 'node:fs';

/**
 * This user's folder for ssh's sockets and the code cache, and whether nobody else can enter it.
 * Always in /tmp: a socket's path must fit in about 100 bytes, and cannot lie on a network disk.
 */
export function ownTemporaryFolder(mayMake = true): { path: string; isPrivate: boolean } {
  const uid = process.getuid?.();
  const path = `/tmp/sortie-${uid}`;
  if (mayMake) mkdirSync(path, { recursive: true, mode: 0o700 });
  const info = lstatSync(path);
  return { path, isPrivate: info.isDirectory() && info.uid === uid && !(info.mode & 0o077) };
}
