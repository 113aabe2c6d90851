import { createHash } from 'node:crypto';
import { closeSync, constants, fstatSync, openSync, readlinkSync, readSync } from 'node:fs';
import { type FileState, isGone, isSameVersion, isSymlink, locate, unreadable } from './file-state.ts';
import type { Pace } from './pace.ts';

/** A file may have become a symlink or a pipe since it was chosen, and opening it must neither follow nor hang. */
const OPEN_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
const FINE_TICK_MS = 50;
const COARSE_TICK_MS = 2050;
const CHUNK_BYTES = 1024 ** 2;

/** Where content goes, piece by piece. */
export interface Sink {
  room(wantedBytes: number): Buffer;
  /** Gets the start of the last `room`, now filled. */
  filled(chunk: Buffer): void;
}

/**
 * Whether an edit made now could leave every timestamp as it is, because the filesystem's clock has not ticked since
 * the last one. Lustre and HFS+ count whole seconds, and FAT two.
 */
export function isRacy({ ctimeMs }: FileState): boolean {
  return Date.now() - ctimeMs < (ctimeMs % 1000 === 0 ? COARSE_TICK_MS : FINE_TICK_MS);
}

/** Reads a regular file. Gives false if it is no longer the version described, and the sink's content is then void. */
export async function readContent(root: string, file: FileState, sink: Sink, pace: Pace): Promise<boolean> {
  const descriptor = attempt(file, () => openSync(locate(root, file.path), OPEN_FLAGS));
  if (descriptor === undefined) return false;
  try {
    for (let left = file.size; left > 0; ) {
      const room = sink.room(left);
      const count = attempt(file, () => readSync(descriptor, room, 0, room.length, null));
      if (!count) return false;
      sink.filled(count === room.length ? room : room.subarray(0, count));
      left -= count;
      if (pace.due) await pace.rest();
    }
    const after = attempt(file, () => fstatSync(descriptor));
    return after !== undefined && isSameVersion(file, after);
  } finally {
    closeSync(descriptor);
  }
}

export function readLinkTarget(root: string, file: FileState): Buffer | undefined {
  return attempt(file, () => readlinkSync(locate(root, file.path), 'buffer'));
}

/** The SHA-256 of a file's content or a symlink's target, or `undefined` if it is no longer that version. */
export async function digestOf(root: string, file: FileState, pace: Pace): Promise<string | undefined> {
  const hash = createHash('sha256');
  if (isSymlink(file)) {
    const target = readLinkTarget(root, file);
    return target && hash.update(target).digest('hex');
  }
  const buffer = Buffer.allocUnsafe(Math.min(file.size, CHUNK_BYTES));
  const sink: Sink = { room: (wanted) => buffer.subarray(0, wanted), filled: (chunk) => hash.update(chunk) };
  return (await readContent(root, file, sink, pace)) ? hash.digest('hex') : undefined;
}

function attempt<T>(file: FileState, operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (isGone(error)) return undefined;
    throw unreadable(file.path, error);
  }
}
