import { messageOf, SortieError, systemCode } from '../errors.ts';
import type { Watcher } from '../model/progress.ts';
import type { Snapshot } from '../model/spec.ts';
import { withLock } from '../system/lock.ts';
import type { Chain } from './chain.ts';
import { ChainCache } from './chain-cache.ts';
import { type Changes, findChanges } from './changes.ts';
import { chooseFiles } from './choose.ts';
import { canTravel, type FileState, totalSize } from './file-state.ts';
import { addLayer } from './layer.ts';
import { Pace } from './pace.ts';
import { byPath } from './paths.ts';
import type { SnapshotRequest } from './request.ts';
import { isDiskFull, markRecent } from './store.ts';

/** Past this, rewriting the cache costs less than reading the same unchanged files on every run. */
const WORTH_SETTLING = { files: 200, bytes: 4 * 1024 ** 2 };
/** The job's record keeps this many, for `why`. */
const MOST_LEFT_BEHIND = 60;

/** Freezes a folder as packs in the state folder. Only what changed since its last snapshot is read and written. */
export async function takeSnapshot(request: SnapshotRequest, watcher: Watcher = {}): Promise<Snapshot> {
  const cache = new ChainCache(request.home, request.folder, request.withIgnored);
  const { files, emptyFolders, left, isEdited } = await chooseFiles(request, watcher, () => cache.read().files);
  const entries = emptyFolders.length > 0 ? files.concat(emptyFolders).sort(byPath) : files;
  return {
    ...(await pack(request, cache, entries, watcher)),
    ...(isEdited && { isEdited }),
    ...(left.length > 0 && { leftBehind: left.slice(0, MOST_LEFT_BEHIND) }),
  };
}

async function pack(
  request: SnapshotRequest,
  cache: ChainCache,
  files: FileState[],
  watcher: Watcher,
): Promise<Snapshot> {
  const compareWith = (chain: Chain) => findChanges(request.folder, chain, files, new Pace(watcher.signal));
  try {
    const cached = cache.read();
    const changes = await compareWith(cached);
    if (isUpToDate(changes)) return snapshotOf(cached);

    const update = async () => {
      // Whoever held the lock may have packed these very changes.
      const latest = cache.read();
      return updateChain(request, cache, latest, latest === cached ? changes : await compareWith(latest), watcher);
    };
    return snapshotOf(await withLock(cache.lockPath, update, watcher.signal));
  } catch (error) {
    throw systemCode(error) ? cannotStore(request.home, error) : error;
  }
}

async function updateChain(
  request: SnapshotRequest,
  cache: ChainCache,
  chain: Chain,
  changes: Changes,
  watcher: Watcher,
): Promise<Chain> {
  if (isUpToDate(changes)) return chain;
  const next = isSameContent(changes)
    ? { ...chain, files: changes.unchanged }
    : await addLayer(request, chain, changes, watcher);
  // Another process may have just been given the old chain, and not yet have put it in the ledger.
  const dropped = chain.layers.filter((layer) => !next.layers.includes(layer));
  for (const pack of dropped.flat()) markRecent(request.home, pack);
  cache.write(next);
  return next;
}

function isSameContent({ fresh, removed }: Changes): boolean {
  return fresh.length === 0 && removed.length === 0;
}

function isUpToDate(changes: Changes): boolean {
  const { settled } = changes;
  return isSameContent(changes) && settled.length < WORTH_SETTLING.files && totalSize(settled) < WORTH_SETTLING.bytes;
}

function snapshotOf({ layers, files }: Chain): Snapshot {
  return { packs: layers.flat(), files: files.filter(canTravel).length, bytes: totalSize(files) };
}

function cannotStore(home: string, cause: unknown): SortieError {
  const hint = `${isDiskFull(cause) ? 'Free some space with `sortie gc`' : 'Make that folder writable'}, or set SORTIE_HOME to another folder.`;
  return new SortieError('storage', `Cannot keep the snapshot in ${home}: ${messageOf(cause)}`, hint, { cause });
}
