import { createHash } from 'node:crypto';
import { createReadStream, readFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import type { OutputFile } from '../../backends/backend.ts';
import { QUIET_SECONDS } from '../../backends/outputs/listing.ts';
import type { Readers } from '../../backends/outputs/tree.ts';
import type { Watcher } from '../../model/progress.ts';
import { removeIfAny } from '../../system/files.ts';
import { sleep } from '../../system/time.ts';
import { Misfit } from './placing.ts';
import { type LocalCopy, mayBeTorn, type Version } from './versions.ts';

const MIB = 1024 ** 2;
/** Files up to this size come many to a call, through memory. Larger ones come alone, and can be resumed. */
const SMALL_BYTES = 2 * MIB;
const BATCH_BYTES = 8 * MIB;
const BATCH_FILES = 2000;
/** So many small files that were written over come alone all the same, as only then is their writer looked for. */
const MOST_WATCHED = 100;
const TRIES = 3;

/** A folder on this machine that takes downloads. */
export interface Destination {
  /** Where a download grows until it is verified. */
  partialPath(file: OutputFile): string;
  copyOf(file: OutputFile): LocalCopy | undefined;
  write(file: OutputFile, content: Buffer): void;
  /** Moves a verified download into its place. */
  adopt(file: OutputFile, version: Version): void;
  /** Flushes what has come since the last call, and then notes it in the journal. */
  save(): Promise<void>;
}

/** Why a file did not come home. One that is `missing` or `short` may still turn up on a lagging disk. */
export interface Failure {
  why: string;
  kind: 'missing' | 'short' | 'other';
}

/** Fetches, verifies and flushes these files, in their order, and gives those that failed. */
export async function download(
  source: Readers,
  files: OutputFile[],
  folder: Destination,
  { onProgress, signal }: Watcher,
): Promise<Map<OutputFile, Failure>> {
  const failures = new Map<OutputFile, Failure>();
  const total = files.reduce((sum, file) => sum + file.bytes, 0);
  let done = 0;
  const report = (bytes: number): void => onProgress?.({ step: 'download', bytes: done + bytes, total });
  const watched = new Set(
    files.filter((file) => file.mayChange && folder.copyOf(file)?.isRewritten).slice(0, MOST_WATCHED),
  );
  const isBatched = (file: OutputFile): boolean => file.bytes <= SMALL_BYTES && !watched.has(file);
  // A batch takes only files that are still as listed, so after this pause they have been quiet.
  if (files.some((file) => file.isFresh && isBatched(file))) await sleep(QUIET_SECONDS * 1000, signal);
  // One batch is flushed while the next is fetched.
  let saving: Promise<unknown> = Promise.resolve();
  const save = (): void => {
    saving = Promise.all([saving, folder.save()]);
    saving.catch(() => {});
  };
  try {
    for (const batch of batchesOf(files)) {
      const together = batch.filter(isBatched);
      const contents = together.length ? await source.readSmall(together, signal) : undefined;
      for (const file of batch) {
        const content = contents?.get(file.path);
        try {
          const failure = content
            ? folder.write(file, content)
            : await downloadAlone(source, file, folder, report, signal);
          if (failure) failures.set(file, failure);
        } catch (error) {
          if (!(error instanceof Misfit)) throw error;
          failures.set(file, { why: error.message, kind: 'other' });
        }
        done += file.bytes;
      }
      save();
      report(0);
    }
  } finally {
    save();
    await saving;
  }
  return failures;
}

/** The SHA-256 that each of these files has on the cluster, by path. One that cannot be read is left out. */
export async function remoteDigests(
  source: Readers,
  files: OutputFile[],
  signal: AbortSignal | undefined,
): Promise<Map<string, string>> {
  const digests = new Map<string, string>();
  for (let at = 0; at < files.length; at += BATCH_FILES) {
    const batch = files.slice(at, at + BATCH_FILES);
    for (const [path, digest] of (await source.readDigests?.(batch, signal)) ?? []) digests.set(path, digest);
    for (const file of batch.filter(({ path }) => !digests.has(path))) {
      for await (const piece of source.readLarge({ ...file, mayChange: false }, file.bytes, signal))
        if ('digest' in piece) digests.set(file.path, piece.digest);
    }
  }
  return digests;
}

function* batchesOf(files: OutputFile[]): Generator<OutputFile[]> {
  let batch: OutputFile[] = [];
  let bytes = 0;
  for (const file of files) {
    if (batch.length && (file.bytes > SMALL_BYTES || bytes + file.bytes > BATCH_BYTES || batch.length >= BATCH_FILES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(file);
    bytes += file.bytes;
  }
  if (batch.length) yield batch;
}

async function downloadAlone(
  source: Readers,
  file: OutputFile,
  folder: Destination,
  report: (bytes: number) => void,
  signal: AbortSignal | undefined,
): Promise<Failure | undefined> {
  const partial = folder.partialPath(file);
  // Later tries start from nothing, in case the part that was resumed is of an older version.
  for (let tries = 0; tries < TRIES; tries++) {
    const version = await resume(source, file, partial, report, signal);
    if (typeof version === 'object') {
      // Right so far, and short: a lagging disk shows the rest later.
      if (version.bytes < file.bytes && !file.mayChange)
        return { why: 'the cluster does not show it whole', kind: 'short' };
      if (!mayBeTorn(file, version, folder.copyOf(file))) {
        if (file.isLink) folder.write(file, readFileSync(partial));
        else folder.adopt(file, version);
        return undefined;
      }
    }
    removeIfAny(partial);
    if (version === 'missing') return { why: 'it is not there', kind: 'missing' };
    if (version === 'unreadable') return { why: 'its mode does not let you read it', kind: 'other' };
    if (version && version.writer !== 'rewriting') break;
  }
  if (!file.mayChange) return { why: 'the cluster does not show it whole', kind: 'short' };
  const kept = folder.copyOf(file) ? ', and the copy here is left as it is' : '';
  return { why: `it is being written just now${kept}`, kind: 'other' };
}

/** Completes a partial download. Gives `undefined` if its digest is not the cluster's. */
async function resume(
  source: Readers,
  file: OutputFile,
  partial: string,
  report: (bytes: number) => void,
  signal: AbortSignal | undefined,
): Promise<Version | 'missing' | 'unreadable' | undefined> {
  const handle = await open(partial, 'a');
  try {
    const hash = createHash('sha256');
    let bytes = 0;
    for await (const chunk of createReadStream(partial)) {
      hash.update(chunk);
      bytes += chunk.length;
    }
    let end: Pick<Version, 'digest' | 'writer' | 'ageSeconds'> | 'missing' | 'unreadable' = 'missing';
    for await (const piece of source.readLarge(file, bytes, signal)) {
      if ('data' in piece) {
        hash.update(piece.data);
        await handle.writeFile(piece.data);
        bytes += piece.data.length;
        report(Math.min(bytes, file.bytes));
      } else end = 'digest' in piece ? piece : 'missing' in piece ? 'missing' : 'unreadable';
    }
    if (typeof end === 'string') return end;
    // Before it takes the place of a good copy.
    await handle.sync();
    // The digest is of what was received. The size shows that nothing else has written to the file.
    const isRight = hash.digest('hex') === end.digest && (await handle.stat()).size === bytes;
    return isRight ? { ...end, partial, bytes } : undefined;
  } finally {
    await handle.close();
  }
}
