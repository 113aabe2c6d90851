import { createHash } from 'node:crypto';
import { type Backend, FolderMissing, type OutputFile } from '../../backends/backend.ts';
import type { Tree } from '../../backends/outputs/tree.ts';
import type { RunRecord } from '../../model/record.ts';
import { throwIfInterrupted } from '../../system/time.ts';
import { digestOf, localDigest } from './digest.ts';
import { remoteDigests } from './download.ts';
import { logCopyBytes } from './log-copy.ts';
import { logPathOf } from './output-dir.ts';
import type { OutputFolder } from './output-folder.ts';

export interface Copies {
  /** The files whose present version has no copy here. */
  away: OutputFile[];
  /** Those whose copy is no longer what came. */
  changed: OutputFile[];
}

/** Reads each local copy, and compares its digest with that of the cluster's file. */
export async function checkCopies(tree: Tree, folder: OutputFolder, signal: AbortSignal | undefined): Promise<Copies> {
  const copies: Copies = { away: [], changed: [] };
  const differs = (file: OutputFile): unknown => (folder.has(file) ? copies.changed : copies.away).push(file);
  const doubtful = new Map<OutputFile, string | undefined>();
  for (const listed of tree.files) {
    throwIfInterrupted(signal);
    const file = listed.shrunkTo ?? listed;
    if (folder.isLeftOut(file) || folder.isSuperseded(file)) continue;
    const copy = folder.copyOf(file);
    if (!copy) copies.away.push(file);
    else if (folder.has(file) && copy.digest) {
      if (localDigest(copy.path) !== copy.digest) copies.changed.push(file);
    } else if (copy.bytes !== file.bytes) differs(file);
    // An older sortie noted no digest; or the file has a new time, and perhaps the same content.
    else doubtful.set(file, localDigest(copy.path));
  }
  const digests = await remoteDigests(tree, [...doubtful.keys()], signal);
  for (const [file, digest] of doubtful) if (!digest || digests.get(file.path) !== digest) differs(file);
  return copies;
}

/** How `sortie.log` stands to what the cluster still has of the log. `knownDigest` may save reading that. */
export async function checkLogCopy(
  backend: Backend,
  record: RunRecord,
  knownDigest: string | undefined,
  signal: AbortSignal | undefined,
): Promise<'downloaded' | 'away' | 'changed'> {
  const digestUpTo = (bytes?: number): string => localDigest(logPathOf(record), bytes) ?? digestOf(Buffer.alloc(0));
  if (knownDigest && knownDigest === digestUpTo()) return 'downloaded';
  const copied = logCopyBytes(record) ?? 0;
  const hash = createHash('sha256');
  let bytes = 0;
  let isLonger = false;
  try {
    for await (const chunk of backend.files.readLog(record, 0, signal)) {
      hash.update(chunk.subarray(0, copied - bytes));
      isLonger = bytes + chunk.length > copied;
      bytes = Math.min(copied, bytes + chunk.length);
      if (isLonger) break;
    }
  } catch (error) {
    if (!(error instanceof FolderMissing)) throw error;
  }
  return hash.digest('hex') !== digestUpTo(bytes) ? 'changed' : isLonger ? 'away' : 'downloaded';
}
