import { statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from '../errors.ts';
import type { Pack } from '../model/spec.ts';
import { unlessMissing } from '../system/files.ts';
import { withLock } from '../system/lock.ts';

export function packsFolder(home: string): string {
  return join(home, 'packs');
}

/** Holds each project's cached chain, and the locks. */
export function chainsFolder(home: string): string {
  return join(home, 'snapshots');
}

export function packPath(home: string, pack: Pack): string {
  return join(packsFolder(home), pack.name);
}

/** The size is checked because packs are not synced to disk, so a power cut can leave one short. */
export function isStored(home: string, pack: Pack): boolean {
  return unlessMissing(() => statSync(packPath(home, pack)).size) === pack.bytes;
}

/** Keeps `gc` from removing a pack that was made anew just after it judged the old one. */
export function withStoreLock<T>(home: string, work: () => T, signal?: AbortSignal): Promise<T> {
  return withLock(join(chainsFolder(home), 'packs.lock'), work, signal);
}

/** Makes `gc` spare a pack for a while longer. */
export function markRecent(home: string, pack: Pack): void {
  const now = new Date();
  unlessMissing(() => utimesSync(packPath(home, pack), now, now));
}

export function isDiskFull(error: unknown): boolean {
  return systemCode(error) === 'ENOSPC' || systemCode(error) === 'EDQUOT';
}
