import { createHash, type Hash } from 'node:crypto';
import { closeSync, ftruncateSync, openSync, renameSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { constants, gzipSync } from 'node:zlib';
import type { Pack } from '../model/spec.ts';
import { removeIfAny, temporaryBeside } from '../system/files.ts';
import { makePrivateFolder } from '../system/folders.ts';
import { throwIfInterrupted } from '../system/time.ts';
import { packPath, packsFolder, withStoreLock } from './store.ts';

/** A larger pack is mostly data that does not shrink, and gzip would be slower than the network. */
const LARGEST_GZIPPED_BYTES = 16 * 1024 ** 2;
const STREAM_BUFFER_BYTES = 1024 ** 2;

/** Writes one pack through a fixed buffer, and names it by its digest. Call `close` whatever happens. */
export class PackWriter {
  private readonly home: string;
  private readonly temporary: string;
  private readonly descriptor: number;
  private readonly buffer: Buffer;
  private hash = createHash('sha256');
  private buffered = 0;
  private written = 0;
  private markedAt = 0;
  /** Set once bytes past the mark have left the buffer. */
  private hashAtMark: Hash | undefined;

  constructor(home: string, expectedBytes: number) {
    makePrivateFolder(packsFolder(home));
    this.home = home;
    // Pages of the buffer that are never used cost no memory.
    this.buffer = Buffer.allocUnsafe(
      expectedBytes <= LARGEST_GZIPPED_BYTES ? LARGEST_GZIPPED_BYTES : STREAM_BUFFER_BYTES,
    );
    this.temporary = temporaryBeside(join(packsFolder(home), 'pack'));
    this.descriptor = openSync(this.temporary, 'wx', 0o600);
  }

  append(bytes: Buffer): void {
    for (let done = 0; done < bytes.length; ) {
      if (this.buffered === this.buffer.length) this.flush();
      const count = bytes.copy(this.buffer, this.buffered, done);
      this.buffered += count;
      done += count;
    }
  }

  /** Room to read into, which saves a copy. Say how much of it was used with `advance`. */
  room(wantedBytes: number): Buffer {
    if (this.buffered === this.buffer.length) this.flush();
    return this.buffer.subarray(this.buffered, Math.min(this.buffer.length, this.buffered + wantedBytes));
  }

  advance(bytes: number): void {
    this.buffered += bytes;
  }

  mark(): void {
    this.markedAt = this.written + this.buffered;
    this.hashAtMark = undefined;
  }

  /** Takes back all that came after the mark. */
  rewind(): void {
    if (this.hashAtMark) {
      ftruncateSync(this.descriptor, this.markedAt);
      this.written = this.markedAt;
      this.hash = this.hashAtMark;
      this.hashAtMark = undefined;
    }
    this.buffered = this.markedAt - this.written;
  }

  /** Moves the pack into the store. A tar that is small enough is gzipped. */
  async publish(kind: 'tar' | 'del', signal?: AbortSignal): Promise<Pack> {
    throwIfInterrupted(signal);
    const gzipped = kind === 'tar' && this.written === 0;
    const rest = this.buffer.subarray(0, this.buffered);
    this.write(gzipped ? gzipSync(rest, { level: constants.Z_BEST_SPEED }) : rest);
    const pack = { name: `${this.hash.digest('hex')}.${gzipped ? 'tgz' : kind}`, bytes: this.written };
    await withStoreLock(this.home, () => renameSync(this.temporary, packPath(this.home, pack)), signal);
    return pack;
  }

  close(): void {
    removeIfAny(this.temporary);
    closeSync(this.descriptor);
  }

  private flush(): void {
    const beforeMark = this.hashAtMark ? 0 : this.markedAt - this.written;
    this.write(this.buffer.subarray(0, beforeMark));
    this.hashAtMark ??= this.hash.copy();
    this.write(this.buffer.subarray(beforeMark, this.buffered));
    this.buffered = 0;
  }

  private write(bytes: Buffer): void {
    this.hash.update(bytes);
    for (let done = 0; done < bytes.length; ) {
      done += writeSync(this.descriptor, bytes, done, bytes.length - done, this.written + done);
    }
    this.written += bytes.length;
  }
}
