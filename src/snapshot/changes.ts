import { type Chain, type PackedFile, packedFile } from './chain.ts';
import { digestOf, isRacy } from './content.ts';
import { type FileState, isSameVersion } from './file-state.ts';
import type { Pace } from './pace.ts';

/** How a folder differs from a chain. Each list is sorted by path. */
export interface Changes {
  unchanged: PackedFile[];
  /** New files, and new versions of files. */
  fresh: FileState[];
  replaced: PackedFile[];
  removed: PackedFile[];
  /** Unchanged files that had to be read to know it, and whose timestamps will do from now on. */
  settled: PackedFile[];
}

/** Compares the chosen files, which are sorted by path, with what a chain holds. */
export async function findChanges(root: string, chain: Chain, files: FileState[], pace: Pace): Promise<Changes> {
  const changes: Changes = { unchanged: [], fresh: [], replaced: [], removed: [], settled: [] };
  let next = 0;
  for (const file of files) {
    let old = chain.files[next];
    while (old && old.path !== file.path && old.path < file.path) {
      changes.removed.push(old);
      old = chain.files[++next];
    }
    if (old?.path !== file.path) {
      changes.fresh.push(file);
      continue;
    }
    next++;
    let same = isSameVersion(old, file) ? old : undefined;
    if (same?.digest) {
      same = await confirm(root, same, pace);
      if (same && !same.digest) changes.settled.push(same);
    }
    if (same) {
      changes.unchanged.push(same);
    } else {
      changes.fresh.push(file);
      changes.replaced.push(old);
    }
  }
  changes.removed = changes.removed.concat(chain.files.slice(next));
  return changes;
}

/** Checks a file by its content, and drops the digest if no further edit could hide behind the same timestamps. */
async function confirm(root: string, file: PackedFile, pace: Pace): Promise<PackedFile | undefined> {
  const stillRacy = isRacy(file);
  if ((await digestOf(root, file, pace)) !== file.digest) return undefined;
  return stillRacy ? file : packedFile(file, file.layer, undefined);
}
