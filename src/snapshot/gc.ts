import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { listIfAny, removeIfAny, unlessMissing } from '../system/files.ts';
import { CHAIN_SUFFIX, readChainFile } from './chain-cache.ts';
import { chainsFolder, isDiskFull, packsFolder, withStoreLock } from './store.ts';

/** Far longer than a submission takes from its snapshot to its ledger record, or a writer between two writes. */
const RECENT_MS = 60 * 60 * 1000;
const PACK_NAME = /^[0-9a-f]{64}\.(?:tgz|tar|del)$/;
const TEMPORARY_NAME = /^\..*\.tmp$/;

/**
 * Removes the packs that are not named in `keep`, what killed runs left behind, and the caches of projects that are
 * gone. It spares each remaining project's latest snapshot and all that is recent: a submission may be using them.
 */
export async function removeUnusedPacks(
  home: string,
  keep: Set<string>,
  { dryRun = false }: { dryRun?: boolean } = {},
): Promise<{ bytes: number; files: number }> {
  // Chains are read before ages are, because a pack is marked recent before it leaves its chain.
  const { packsInUse, unusedCaches } = surveyChains(home);
  const unusedPacks = listIfAny(packsFolder(home))
    .filter((name) => TEMPORARY_NAME.test(name) || (PACK_NAME.test(name) && !keep.has(name) && !packsInUse.has(name)))
    .map((name) => join(packsFolder(home), name));

  const freed = { bytes: 0, files: 0 };
  for (const path of [...unusedCaches, ...unusedPacks]) {
    const removeIfOld = () => {
      const stats = unlessMissing(() => lstatSync(path));
      if (!stats?.isFile() || Date.now() - stats.mtimeMs < RECENT_MS) return;
      if (!dryRun) removeIfAny(path);
      freed.bytes += stats.size;
      freed.files++;
    };
    if (dryRun) removeIfOld();
    else
      await withStoreLock(home, removeIfOld).catch((error) => {
        // A full disk has no room for a lock, and is when `gc` is needed most. Nobody can be making a pack then.
        if (!isDiskFull(error)) throw error;
        removeIfOld();
      });
  }
  return freed;
}

function surveyChains(home: string): { packsInUse: Set<string>; unusedCaches: string[] } {
  const packsInUse = new Set<string>();
  const unusedCaches: string[] = [];
  for (const name of listIfAny(chainsFolder(home))) {
    const path = join(chainsFolder(home), name);
    const cache = name.endsWith(CHAIN_SUFFIX) ? readChainFile(path) : undefined;
    if (cache && existsSync(cache.folder)) for (const pack of cache.chain.layers.flat()) packsInUse.add(pack.name);
    else if (name.endsWith(CHAIN_SUFFIX) || TEMPORARY_NAME.test(name)) unusedCaches.push(path);
  }
  return { packsInUse, unusedCaches };
}
