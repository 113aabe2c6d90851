import { createHash } from 'node:crypto';
import { createReadStream, readFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import type { OutputFile, Outputs } from '../../backends/backend.ts';
import type { Watcher } from '../../job/progress.ts';
import { removeIfAny } from '../../system/files.ts';
import type { OutputFolder } from './output-folder.ts';
import { Misfit } from './placing.ts';

const MIB = 1024 ** 2;
/** Files up to this size come many to a call, through memory. Larger ones come alone, and can be resumed. */
const SMALL_BYTES = 2 * MIB;
const BATCH_BYTES = 8 * MIB;
const BATCH_FILES = 2000;

type Destination = Pick<OutputFolder, 'partialPath' | 'write' | 'adopt'>;

/** Why a file did not come home. A `lagging` one may still turn up. */
export interface Failure {
  why: string;
  lagging: boolean;
}

/** Fetches and verifies these files, in their order, and gives those that failed. */
export async function download(
  outputs: Outputs,
  files: OutputFile[],
  folder: Destination,
  { onProgress, signal }: Watcher,
): Promise<Map<OutputFile, Failure>> {
  const failures = new Map<OutputFile, Failure>();
  const total = files.reduce((sum, file) => sum + file.bytes, 0);
  let done = 0;
  const report = (bytes: number): void => onProgress?.({ step: 'download', bytes: done + bytes, total });
  for (const batch of batchesOf(files)) {
    const isSmall = (batch[0] as OutputFile).bytes <= SMALL_BYTES;
    const contents = isSmall ? await outputs.readSmall(batch, signal) : undefined;
    for (const file of batch) {
      const content = contents?.get(file.path);
      try {
        if (content) folder.write(file, content);
        else if (!(await downloadAlone(outputs, file, folder, report, signal))) {
          failures.set(file, { why: 'the cluster does not show it whole', lagging: true });
        }
      } catch (error) {
        if (!(error instanceof Misfit)) throw error;
        failures.set(file, { why: error.message, lagging: false });
      }
      done += file.bytes;
    }
    report(0);
  }
  return failures;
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
  outputs: Outputs,
  file: OutputFile,
  folder: Destination,
  report: (bytes: number) => void,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  const partial = folder.partialPath(file);
  // The second try starts from nothing, in case the part that was resumed is of an older version.
  for (let tries = 0; tries < 2; tries++) {
    const bytes = await resume(outputs, file, partial, report, signal);
    if (bytes !== undefined && bytes >= file.bytes) {
      if (file.isLink) folder.write(file, readFileSync(partial));
      else folder.adopt(file, partial, bytes);
      return true;
    }
    // Right so far, and short: a lagging disk shows the rest later.
    if (bytes) return false;
    removeIfAny(partial);
  }
  return false;
}

/** Completes a partial download, and gives its size if its digest is the cluster's. */
async function resume(
  outputs: Outputs,
  file: OutputFile,
  partial: string,
  report: (bytes: number) => void,
  signal: AbortSignal | undefined,
): Promise<number | undefined> {
  const handle = await open(partial, 'a');
  try {
    const hash = createHash('sha256');
    let bytes = 0;
    for await (const chunk of createReadStream(partial)) {
      hash.update(chunk);
      bytes += chunk.length;
    }
    let expected: string | undefined;
    for await (const piece of outputs.readLarge(file, bytes, signal)) {
      if ('unreadable' in piece) throw new Misfit('its mode does not let you read it');
      if ('digest' in piece) expected = piece.digest;
      else if ('data' in piece) {
        hash.update(piece.data);
        await handle.writeFile(piece.data);
        bytes += piece.data.length;
        report(Math.min(bytes, file.bytes));
      }
    }
    await handle.sync();
    return hash.digest('hex') === expected ? bytes : undefined;
  } finally {
    await handle.close();
  }
}
