import { existsSync } from 'node:fs';
import { packPath } from '../../snapshot/index.ts';
import type { Context } from '../context.ts';
import { localDigest } from '../results/digest.ts';
import { type InventoryEntry, readInventory } from '../results/inventory.ts';
import { nameFiles } from '../results/losses.ts';
import type { Origin } from './origins.ts';

/**
 * This machine's copy of all that these folders' jobs wrote, with each wanted file read and found unchanged; or why
 * there is none. A whole folder also needs the snapshot.
 */
export function wholeCopyOf(
  { places: { home } }: Context,
  { run, parts }: Origin,
  wanted: ((path: string) => boolean) | undefined,
): InventoryEntry[] | string {
  const inventory = readInventory(home, run);
  if (!inventory || run.lostResults) return 'This machine has no whole copy of it.';
  if (!wanted && !run.snapshot?.packs.every((pack) => existsSync(packPath(home, pack))))
    return 'This machine has what the job wrote, but not the project as it was.';
  const names = new Set(parts.map(({ name }) => name));
  const files = inventory.filter(({ folder }) => names.has(folder));
  const changed = files.filter(
    ({ path, copy }) => copy && (wanted?.(path) ?? true) && localDigest(copy.path) !== copy.digest,
  );
  return changed.length ? `This machine's copy of ${nameFiles(changed)} has been changed or removed.` : files;
}
