import { randomBytes } from 'node:crypto';
import {
  closeSync,
  fsyncSync,
  linkSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { systemCode } from '../errors.ts';
import { makePrivateFolder } from './folders.ts';

/** Runs a file operation, and gives `undefined` if the file is not there. */
export function unlessMissing<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** For a look that may fail in any way, and then gives `undefined`. */
export function unlessFailing<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export function readTextIfAny(path: string): string | undefined {
  return unlessMissing(() => readFileSync(path, 'utf8'));
}

export function listIfAny(folder: string): string[] {
  return unlessMissing(() => readdirSync(folder)) ?? [];
}

export function removeIfAny(path: string | Buffer): void {
  unlessMissing(() => unlinkSync(path));
}

/** A fresh hidden name in the same folder, so that a rename to `path` is atomic. */
export function temporaryBeside(path: string): string {
  return join(dirname(path), `.${basename(path)}.${randomBytes(6).toString('hex')}.tmp`);
}

/** Replaces a file whole. A `durable` write also survives a power cut; a cache does not need that. */
export function writeAtomically(path: string, content: string | Uint8Array, { durable = false } = {}): void {
  makePrivateFolder(dirname(path));
  const temporary = temporaryBeside(path);
  try {
    writeFileSync(temporary, content, { flag: 'wx', mode: 0o600, flush: durable });
    renameSync(temporary, path);
  } catch (error) {
    removeIfAny(temporary);
    throw error;
  }
  if (durable) syncFolder(dirname(path));
}

/** Writes a file unless it exists, and gives what it holds then. Of several writers, all learn the same content. */
export function writeOnce(path: string, content: string): string {
  const known = readTextIfAny(path);
  if (known !== undefined) return known;
  const draft = temporaryBeside(path);
  writeAtomically(draft, content, { durable: true });
  try {
    linkSync(draft, path);
  } catch (error) {
    // NFS can report a link as failed that it made.
    if (readTextIfAny(path) === undefined) throw error;
  } finally {
    removeIfAny(draft);
  }
  syncFolder(dirname(path));
  return readFileSync(path, 'utf8');
}

/** Reads a cache that sortie wrote. A damaged one counts as empty. */
export function readCache<T>(path: string): T | undefined {
  return unlessFailing(() => JSON.parse(readFileSync(path, 'utf8')));
}

function syncFolder(folder: string): void {
  const descriptor = openSync(folder, 'r');
  try {
    fsyncSync(descriptor);
  } catch (error) {
    // Some network filesystems cannot sync a folder.
    if (systemCode(error) !== 'EINVAL' && systemCode(error) !== 'ENOTSUP') throw error;
  } finally {
    closeSync(descriptor);
  }
}
