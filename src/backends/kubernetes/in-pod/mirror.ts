import {
  closeSync,
  constants,
  createReadStream,
  ftruncateSync,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { SortieError } from '../../../errors.ts';
import { readCache, removeIfAny, unlessMissing, writeAtomically } from '../../../system/files.ts';
import { makePrivateFolder } from '../../../system/folders.ts';
import type { PodExit } from '../exit-record.ts';
import type { Position } from './timestamps.ts';

const MIRROR_FORMAT = 1;

/** How far the copy has come. The log file may be longer after a crash; that part is then written again. */
export interface Cursor {
  bytes: number;
  endsMidLine: boolean;
  /** The uids of the pods whose logs are done with. */
  finished: string[];
  /** The pod being copied. `lines` counts from its runner's first, if that was seen. */
  current?: { uid: string; position?: Position; lines: number; sawStart: boolean; mayHaveGap: boolean };
  /** The exit record in the last finished pod's log. */
  last?: { uid: string; exit: PodExit };
  /** In the merged log of several ranks: how much of each one's log it has, and whether nothing more can come. */
  rankOffsets?: number[];
  isWhole?: boolean;
}

/**
 * This machine's copy of the logs of a job's pods, as one file, and of the outputs that rode in them.
 * The API offers neither byte offsets nor the logs of a pod that has gone; the copy does.
 */
export class Mirror {
  readonly lockFile: string;
  private readonly folder: string;

  constructor(home: string, id: string) {
    this.folder = join(home, 'pod-logs', id);
    this.lockFile = join(home, 'locks', `pod-log-${id}`);
  }

  cursor(): Cursor {
    const { format = MIRROR_FORMAT, ...cursor } = readCache<Cursor & { format: number }>(this.file('cursor.json')) ?? {
      bytes: 0,
      endsMidLine: false,
      finished: [],
    };
    if (format === MIRROR_FORMAT) return cursor;
    throw new SortieError(
      'storage',
      `${this.folder} has format ${format}, and this sortie knows only ${MIRROR_FORMAT}.`,
      'Upgrade sortie.',
    );
  }

  saveCursor(cursor: Cursor): void {
    writeAtomically(this.file('cursor.json'), JSON.stringify({ format: MIRROR_FORMAT, ...cursor }));
  }

  /** For the holder of the lock. Writing moves the cursor that it was opened with. */
  openLog(cursor: Cursor): { write(bytes: Buffer): void; close(): void } {
    makePrivateFolder(this.folder);
    const descriptor = openSync(this.file('log'), constants.O_WRONLY | constants.O_CREAT, 0o600);
    ftruncateSync(descriptor, cursor.bytes);
    return {
      write(bytes) {
        for (let at = 0; at < bytes.length; )
          at += writeSync(descriptor, bytes, at, bytes.length - at, cursor.bytes + at);
        cursor.bytes += bytes.length;
        if (bytes.length) cursor.endsMidLine = bytes.at(-1) !== 0x0a;
      },
      close: () => closeSync(descriptor),
    };
  }

  async *readLog(offset: number, end = Number.POSITIVE_INFINITY): AsyncGenerator<Buffer, void> {
    const size = Math.min(end, unlessMissing(() => statSync(this.file('log')).size) ?? 0);
    if (size > offset) yield* createReadStream(this.file('log'), { start: offset, end: size - 1 });
  }

  readSaved(offset: number): AsyncGenerator<Buffer, void> {
    return this.readLog(offset, this.cursor().bytes);
  }

  outputs(): Buffer | undefined {
    return unlessMissing(() => readFileSync(this.file('outputs')));
  }

  saveOutputs(bundle: Buffer | undefined): void {
    if (bundle) writeAtomically(this.file('outputs'), bundle, { durable: true });
    else removeIfAny(this.file('outputs'));
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }

  private file(name: string): string {
    return join(this.folder, name);
  }
}
