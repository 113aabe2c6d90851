import type { Chain } from './chain.ts';
import type { Changes } from './changes.ts';
import { canTravel, peekState, totalSize } from './file-state.ts';
import { BLOCK_BYTES } from './tar.ts';

/** Each pack costs the job a process at its start, and the cluster's disk a file. */
const MOST_PACKS = 8;
/** A layer this heavy is worth keeping apart, so that merging the small ones above it does not send it again. */
const HEAVY_LAYER_BYTES = 1024 ** 2;
const MOST_LAYERS_KEPT_IN_A_MERGE = 3;

/** How many of a chain's layers the next snapshot builds on. One new layer replaces the rest, so 0 is a new base. */
export function layersToKeep(root: string, chain: Chain, changes: Changes): number {
  // A file that is now ignored may be a secret, and a removal would leave it in the pack below.
  if (changes.removed.some(({ path }) => isOnDisk(root, path))) return 0;
  const hasRoom = chain.layers.flat().length < MOST_PACKS;
  const kept = hasRoom ? chain.layers.length : layersBelowMerge(chain);
  const dead = [...chain.dead, ...changes.replaced, ...changes.removed].filter((file) => file.layer < kept);
  const liveBytes = packedBytes(changes.unchanged) + packedBytes(changes.fresh);
  const leansOnKeptLayers = changes.unchanged.some((file) => file.layer < kept);
  return leansOnKeptLayers && packedBytes(dead) <= liveBytes / 2 ? kept : 0;
}

/** Roughly what files take in a tar. */
function packedBytes(files: readonly { size: number }[]): number {
  return totalSize(files) + files.length * BLOCK_BYTES;
}

function layersBelowMerge({ files }: Chain): number {
  for (let layer = 1; layer < MOST_LAYERS_KEPT_IN_A_MERGE; layer++) {
    const own = packedBytes(files.filter((file) => file.layer === layer));
    const above = packedBytes(files.filter((file) => file.layer > layer));
    if (own < Math.max(HEAVY_LAYER_BYTES, above)) return layer;
  }
  return MOST_LAYERS_KEPT_IN_A_MERGE;
}

function isOnDisk(root: string, path: string): boolean {
  const file = peekState(root, path);
  return file !== undefined && canTravel(file);
}
