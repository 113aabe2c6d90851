import type { Watcher } from '../model/progress.ts';
import { writeArchive, writeRemovals } from './archive.ts';
import type { Chain, DeadFile, PackedFile } from './chain.ts';
import type { Changes } from './changes.ts';
import { layersToKeep } from './compaction.ts';
import { isRegular } from './file-state.ts';
import { byPath, foldersOf, parentOf } from './paths.ts';
import type { SnapshotRequest } from './request.ts';

const OWNER_WRITES = 0o200;

/** Writes the layer that brings a chain up to date, and gives the new chain. */
export async function addLayer(
  request: SnapshotRequest,
  chain: Chain,
  changes: Changes,
  watcher: Watcher,
): Promise<Chain> {
  const layer = layersToKeep(request.folder, chain, changes);
  const isBelow = (file: { layer: number }) => file.layer < layer;
  const toPack = changes.fresh.concat(changes.unchanged.filter((file) => !isBelow(file))).sort(byPath);
  const archive = await writeArchive(request, toPack, layer, watcher);
  const files = changes.unchanged.filter(isBelow).concat(archive.files).sort(byPath);

  // What the dropped layers replaced or removed is now this layer's to deal with.
  const dying = [...chain.dead.filter((file) => file.diedInLayer >= layer), ...changes.replaced, ...changes.removed]
    .filter(isBelow)
    .map(({ path, size, mode, layer: home }): DeadFile => ({ path, size, mode, layer: home, diedInLayer: layer }));
  const removals = pathsToRemove(dying, archive.files, files);

  const packs = removals.length > 0 ? [await writeRemovals(request.home, removals, watcher.signal)] : [];
  if (archive.pack) packs.push(archive.pack);
  return {
    layers: [...chain.layers.slice(0, layer), ...(packs.length > 0 ? [packs] : [])],
    files,
    dead: chain.dead.filter((file) => file.diedInLayer < layer).concat(dying),
  };
}

/** What has to go before the layer's tar is unpacked, for the result to be exactly `files`. */
function pathsToRemove(dying: DeadFile[], packed: PackedFile[], files: PackedFile[]): string[] {
  const successors = new Map(dying.length > 0 ? packed.map((file) => [file.path, file]) : []);
  const removals = new Set<string>();
  let folders: Set<string> | undefined;
  for (const old of dying) {
    const successor = successors.get(old.path);
    if (successor) {
      // Every tar can overwrite a writable file with a file. They differ on the rest.
      if (!(isRegular(old) && isRegular(successor) && old.mode & OWNER_WRITES)) removals.add(old.path);
      continue;
    }
    folders ??= foldersOf(files);
    let topmost = old.path;
    while (!folders.has(parentOf(topmost))) topmost = parentOf(topmost);
    removals.add(topmost);
  }
  return [...removals].sort();
}
