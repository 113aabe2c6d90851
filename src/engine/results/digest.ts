import { createHash } from 'node:crypto';
import { closeSync, lstatSync, openSync, readlinkSync, readSync } from 'node:fs';
import { unlessMissing } from '../../system/files.ts';
import { diskPath } from '../../text/bytes.ts';

const CHUNK_BYTES = 1024 ** 2;
let chunk: Buffer | undefined;

export function digestOf(content: Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

/** The SHA-256 of a link's target, or of a file up to `mostBytes`. `undefined` if neither is there. */
export function localDigest(path: string, mostBytes?: number): string | undefined {
  const found = unlessMissing(() => lstatSync(diskPath(path)));
  if (found?.isSymbolicLink()) return digestOf(readlinkSync(diskPath(path), 'buffer'));
  return found?.isFile() ? fileDigest(path, mostBytes) : undefined;
}

/** It follows a link. */
export function fileDigest(path: string, mostBytes = Number.POSITIVE_INFINITY): string {
  const hash = createHash('sha256');
  const descriptor = openSync(diskPath(path), 'r');
  chunk ??= Buffer.allocUnsafeSlow(CHUNK_BYTES);
  try {
    for (let left = mostBytes, read = 1; left > 0 && read > 0; left -= read) {
      read = readSync(descriptor, chunk, 0, Math.min(left, CHUNK_BYTES), null);
      hash.update(chunk.subarray(0, read));
    }
  } finally {
    closeSync(descriptor);
  }
  return hash.digest('hex');
}
