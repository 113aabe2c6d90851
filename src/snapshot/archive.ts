import { createHash, type Hash } from 'node:crypto';
import { usageError } from '../errors.ts';
import type { Watcher } from '../model/progress.ts';
import type { Pack } from '../model/spec.ts';
import { sleep } from '../system/time.ts';
import { bytesFromText } from '../text/bytes.ts';
import { type PackedFile, packedFile } from './chain.ts';
import { isRacy, readContent, readLinkTarget, type Sink } from './content.ts';
import { canTravel, type FileState, isFolder, isSymlink, readState, totalSize } from './file-state.ts';
import { Pace } from './pace.ts';
import { PackWriter } from './pack-writer.ts';
import { showPath } from './paths.ts';
import type { SnapshotRequest } from './request.ts';
import { BLOCK_BYTES, END_OF_ARCHIVE, tarHeader, tarPadding } from './tar.ts';

const REREAD_PAUSES_MS = [0, 10, 50, 200];
const PROGRESS_STEP_BYTES = 1024 ** 2;
/** The job finds its outputs by size and mtime, so no file may arrive with a time that an edit there could repeat. */
const MTIME_MARGIN_SECONDS = 2;

export interface Archive {
  /** Left out if there was no file to pack. */
  pack?: Pack;
  /** The versions that were packed. Files that vanished meanwhile are missing. */
  files: PackedFile[];
}

/** Packs files as the tar of the given layer. */
export async function writeArchive(
  { folder, home }: SnapshotRequest,
  files: FileState[],
  layer: number,
  watcher: Watcher,
): Promise<Archive> {
  if (files.length === 0) return { files: [] };
  const total = totalSize(files);
  const writer = new PackWriter(home, total + files.length * BLOCK_BYTES);
  try {
    const archiver = new Archiver(folder, writer, layer, total, watcher);
    for (const file of files) await archiver.add(file);
    watcher.onProgress?.({ step: 'pack', bytes: total, total });
    if (archiver.packed.length === 0) return { files: [] };
    writer.append(END_OF_ARCHIVE);
    return { pack: await writer.publish('tar', watcher.signal), files: archiver.packed };
  } finally {
    writer.close();
  }
}

/** Packs a list of paths to remove. */
export async function writeRemovals(home: string, paths: string[], signal?: AbortSignal): Promise<Pack> {
  const list = bytesFromText(`${paths.join('\0')}\0`);
  const writer = new PackWriter(home, list.length);
  try {
    writer.append(list);
    return await writer.publish('del', signal);
  } finally {
    writer.close();
  }
}

class Archiver implements Sink {
  readonly packed: PackedFile[] = [];
  private readonly pace: Pace;
  private readonly latestMtime = Math.floor(Date.now() / 1000) - MTIME_MARGIN_SECONDS;
  private contentHash: Hash | undefined;
  private bytesRead = 0;
  private nextReportAt = 0;

  constructor(
    private readonly root: string,
    private readonly writer: PackWriter,
    private readonly layer: number,
    private readonly total: number,
    private readonly watcher: Watcher,
  ) {
    this.pace = new Pace(watcher.signal);
  }

  /** Adds one whole version of a file, or nothing if the file is gone. */
  async add(chosen: FileState): Promise<void> {
    if (this.pace.due) await this.pace.rest();
    if (isFolder(chosen)) {
      this.writer.append(
        tarHeader({ ...chosen, path: `${chosen.path}/`, mode: 0o755, mtimeSeconds: this.latestMtime }),
      );
      this.packed.push(packedFile(chosen, this.layer, undefined));
      return;
    }
    this.writer.mark();
    let file: FileState | undefined = chosen;
    for (let rereads = 0; file && canTravel(file); rereads++) {
      this.contentHash = isRacy(file) ? createHash('sha256') : undefined;
      if (isSymlink(file) ? this.appendSymlink(file) : await this.appendRegular(file)) {
        this.packed.push(packedFile(file, this.layer, this.contentHash?.digest('hex')));
        return;
      }
      this.writer.rewind();
      const pause = REREAD_PAUSES_MS[rereads];
      if (pause === undefined) {
        throw usageError(
          `${showPath(file.path)} keeps changing while it is being packed.`,
          'Wait for the program that writes it, or list it in .sortieignore to leave it home.',
        );
      }
      if (pause > 0) await sleep(pause, this.watcher.signal);
      file = readState(this.root, file.path);
    }
  }

  room(wantedBytes: number): Buffer {
    return this.writer.room(wantedBytes);
  }

  filled(chunk: Buffer): void {
    this.contentHash?.update(chunk);
    this.writer.advance(chunk.length);
    this.bytesRead += chunk.length;
    if (this.bytesRead < this.nextReportAt) return;
    this.nextReportAt = this.bytesRead + PROGRESS_STEP_BYTES;
    this.watcher.onProgress?.({ step: 'pack', bytes: Math.min(this.bytesRead, this.total), total: this.total });
  }

  private async appendRegular(file: FileState): Promise<boolean> {
    this.appendHeader(file, file.size);
    const isWhole = await readContent(this.root, file, this, this.pace);
    this.writer.append(tarPadding(file.size));
    return isWhole;
  }

  private appendSymlink(file: FileState): boolean {
    const target = readLinkTarget(this.root, file);
    if (!target) return false;
    this.contentHash?.update(target);
    this.appendHeader(file, 0, target);
    return true;
  }

  private appendHeader({ path, mode, mtimeMs }: FileState, size: number, linkTarget?: Buffer): void {
    const mtimeSeconds = Math.max(0, Math.min(Math.floor(mtimeMs / 1000), this.latestMtime));
    // A file that was readable here through its group must be readable there by its new owner.
    this.writer.append(tarHeader({ path, mode: (mode & 0o777) | 0o400, mtimeSeconds, size, linkTarget }));
  }
}
